package session

import (
	"bytes"
	"net/http"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// keepAhead is how long after a request was sent ahead its answer may be taken.
const keepAhead = 30 * time.Second

// Request is a call that has not been made yet.
type Request struct {
	Method protocol.Method
	Params protocol.Doc
}

// NewRequest returns the request that [Call] makes of params, which must be valid.
func NewRequest[P any](method protocol.Method, params P) Request {
	return Request{method, protocol.MustEncode(params)}
}

// sentAhead is a request that nobody has come for yet.
type sentAhead struct {
	Request
	at   time.Time
	call *pending
}

func (r Request) isAnsweredBy(s sentAhead) bool {
	return s.Method == r.Method && bytes.Equal(s.Params, r.Params) && time.Since(s.at) < keepAhead
}

// SendAhead sends requests without waiting, so that they share a round trip. The next call with the
// same method and parameters takes the answer instead of asking. A notification discards the answers
// to reads, which may be out of date by then. Over HTTPS nothing is sent.
func (c *Conn) SendAhead(requests ...Request) {
	if c.socket == nil {
		return
	}
	for _, r := range requests {
		c.mu.Lock()
		if slices.ContainsFunc(c.ahead, r.isAnsweredBy) {
			c.mu.Unlock()
			continue
		}
		call := c.socket.newCall()
		c.ahead = append(c.ahead, sentAhead{r, time.Now(), call}) // before a notification can overtake it
		c.mu.Unlock()
		call.send(r.Method.Name, r.Params)
	}
}

// SendWithSignIn has requests sent ahead along with the proof of the next sign-in, if the relay
// serves them after that.
func (c *Conn) SendWithSignIn(requests ...Request) {
	if c.Descriptor.Has(protocol.CapPipeline) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.withSignIn = append(c.withSignIn, requests...)
	}
}

// takeAhead returns the call that was sent ahead for a request, or nil. c.mu is held.
func (c *Conn) takeAhead(r Request) *pending {
	i := slices.IndexFunc(c.ahead, r.isAnsweredBy)
	if i < 0 {
		return nil
	}
	call := c.ahead[i].call
	c.ahead = slices.Delete(c.ahead, i, i+1)
	return call
}

// discardReads needs c.mu held.
func (c *Conn) discardReads() {
	c.ahead = slices.DeleteFunc(c.ahead, func(s sentAhead) bool { return s.Method.Verb == http.MethodGet })
}
