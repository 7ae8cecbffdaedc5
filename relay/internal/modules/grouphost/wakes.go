package grouphost

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// A message only notes its sender in its group's lane of unannounced. A worker hands that on to a lane
// of wakeCalls for each member who has asked, and another calls their homes. A lane has at most one
// task, and the group's scope locks them all.
const (
	unannounced worker.Queue = "group.news" // group
	wakeCalls   worker.Queue = "group.wake" // group/account

	// announceGap is the least time between two rounds of calls for one group.
	announceGap = 2 * time.Second
	// A call is repeated after a quarter of the time that it has waited, within these bounds, for callLife.
	firstRetry, longestRetry = 2 * time.Second, 5 * time.Minute
	callLife                 = 24 * time.Hour
	// requestLife is how long a request lasts that no device repeats.
	requestLife = 400 * 24 * time.Hour

	announcers, callers = 4, 64
)

// wakeRequest is a member's wish to be woken.
type wakeRequest struct {
	Token protocol.Key32 `json:"token"`
	// Serial is new each time, so that a home's late refusal does not end a later request.
	Serial string `json:"serial"`
}

// news is the task of both queues.
type news struct {
	Group group.ID `json:"group"`
	// Account is whose home is to be called.
	Account protocol.AccountID   `json:"account,omitzero"`
	Senders []protocol.AccountID `json:"senders,omitempty"`
	At      time.Time            `json:"at"`
}

// addTo merges n into a lane. A task that waits there keeps its time.
func (n news) addTo(tx relaystore.Tx, queue worker.Queue, lane string) error {
	task, found, err := queue.Oldest(tx, lane)
	var merged news
	if found {
		err = json.Unmarshal(task.Value, &merged)
	}
	if err != nil {
		return err
	}
	for _, sender := range n.Senders {
		// Two more than a call names are still too many without the member itself.
		if len(merged.Senders) < wakewire.MaxSenders+2 && !slices.Contains(merged.Senders, sender) {
			merged.Senders = append(merged.Senders, sender)
		}
	}
	n.Senders = merged.Senders
	if !merged.At.IsZero() {
		n.At = merged.At
	}
	return queue.Ensure(tx, relaystore.Task{Lane: lane, Due: task.Due, Value: protocol.MustEncode(n)})
}

// noteNews costs the same however many members have asked, and nothing if none has.
func (c *change) noteNews(sender protocol.AccountID, m group.Envelope) error {
	if !m.Notify || !c.Wakes {
		return nil
	}
	return news{Group: c.id, Senders: []protocol.AccountID{sender}, At: c.now}.addTo(c.tx, unannounced, string(c.id))
}

// Homes reaches the members' home relays.
type Homes interface {
	// Remember is called for an account that has just asked.
	Remember(context.Context, protocol.AccountID) error
	// Wake reports whether further calls are wanted. After an error it is called again.
	Wake(context.Context, wakewire.Call) (wanted bool, _ error)
}

// Waker is the host's side of godwit.wake.v1.
type Waker struct {
	host  *Service
	homes Homes
}

// NewWaker registers the method by which members ask.
func NewWaker(host *Service, homes Homes) *Waker {
	w := &Waker{host, homes}
	handleWrite(host, wakewire.Ask, w.ask)
	return w
}

// ask passes over the groups that the caller is not in, which it may have yet to learn.
func (w *Waker) ask(ctx context.Context, call *api.Call, p wakewire.Requests) error {
	var scopes []string
	for _, r := range p.Groups {
		scopes = append(scopes, scope(r.Group))
	}
	serial := protocol.Random(8).String()
	taken, err := core.Update(ctx, w.host.Store, scopes, func(tx relaystore.Tx) (taken bool, _ error) {
		for _, r := range p.Groups {
			head, _, headErr := headers.Get(tx, string(r.Group))
			_, isMember, err := members.Get(tx, key(r.Group, call.Account))
			if err := protocol.First(headErr, err); err != nil {
				return false, err
			}
			if !isMember || head.Closed {
				continue
			}
			taken, head.Wakes = true, true
			if err := protocol.First(
				wakeRequests.PutUntil(tx, key(r.Group, call.Account), wakeRequest{r.Token, serial}, w.host.Now().Add(requestLife)),
				headers.Put(tx, string(r.Group), head),
			); err != nil {
				return false, err
			}
		}
		return taken, nil
	})
	if err != nil || !taken {
		return err
	}
	return w.homes.Remember(ctx, call.Account)
}

// Run calls the homes of those who have something to read, until ctx ends.
func (w *Waker) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { unannounced.Run(ctx, w.host.Env, announcers, w.announce) })
	wakeCalls.Run(ctx, w.host.Env, callers, w.call)
	running.Wait()
}

func (w *Waker) announce(ctx context.Context, leased relaystore.Task) error {
	return w.host.write(ctx, group.ID(leased.Lane), func(c *change) error {
		task, found, err := unannounced.Oldest(c.r, leased.Lane) // which may have grown since
		if !found {
			return err
		}
		var n news
		if err := json.Unmarshal(task.Value, &n); err != nil || len(n.Senders) == 0 {
			return errors.Join(err, unannounced.Finish(c.tx, task))
		}
		requests, err := wakeRequests.Scan(c.r, under(c.id))
		c.Wakes = len(requests) > 0
		for _, r := range requests {
			account := protocol.AccountID(r.Key[len(under(c.id).Prefix):])
			others := slices.DeleteFunc(slices.Clone(n.Senders), func(sender protocol.AccountID) bool { return sender == account })
			if len(others) > 0 {
				err = errors.Join(err, news{c.id, account, others, c.now}.addTo(c.tx, wakeCalls, r.Key))
			}
		}
		// An empty task holds the next round back.
		pause := relaystore.Task{Lane: task.Lane, Due: c.now.Add(announceGap), Value: protocol.MustEncode(news{Group: c.id})}
		return errors.Join(err, unannounced.Ensure(c.tx, pause))
	})
}

func (w *Waker) call(ctx context.Context, task relaystore.Task) error {
	var n news
	if err := json.Unmarshal(task.Value, &n); err != nil {
		return err
	}
	request, err := core.View(ctx, w.host.Store, func(r relaystore.Reader) (wakeRequest, error) {
		request, _, err := wakeRequests.Get(r, task.Lane)
		return request, err
	})
	if err != nil {
		return err
	}
	var wanted bool
	var failure error
	if request != (wakeRequest{}) {
		wanted, failure = w.homes.Wake(ctx, n.call(wakewire.Token(request.Token)))
	}
	return w.host.write(ctx, n.Group, func(c *change) error {
		if waited := c.now.Sub(n.At); failure != nil && waited < callLife {
			pause := max(min(waited/4, longestRetry), firstRetry, min(protocol.RetryAfter(failure), longestRetry))
			return wakeCalls.Schedule(c.tx, task.Lane, c.now.Add(pause))
		}
		latest, _, err := wakeRequests.Get(c.r, task.Lane)
		if err == nil && failure == nil && !wanted && latest == request {
			err = wakeRequests.Delete(c.tx, task.Lane)
		}
		return errors.Join(err, wakeCalls.Finish(c.tx, task))
	})
}

func (n news) call(token wakewire.Token) wakewire.Call {
	call := wakewire.Call{Account: n.Account, Ticket: token.Ticket()}
	if len(n.Senders) <= wakewire.MaxSenders {
		for _, sender := range n.Senders {
			call.Senders = append(call.Senders, token.Sender(sender))
		}
	}
	return call
}
