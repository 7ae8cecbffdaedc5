package tor

import (
	"bufio"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// replyTimeout is how long tor may take over a command before it counts as hung.
const replyTimeout = 30 * time.Second

var errStopped = errors.New("tor stopped")

// refusal is tor's answer to a command that it did not carry out.
type refusal string

func (r refusal) Error() string { return string(r) }

// control is a connection to tor's control port.
type control struct {
	conn    net.Conn
	turn    sync.Mutex // held from a command to its reply
	replies chan reply
	lost    chan struct{} // closed when the connection has ended
}

type reply struct {
	code int
	text string
}

// newControl reads from conn until it is closed. onEvent must not send commands.
func newControl(conn net.Conn, onEvent func(line string)) *control {
	c := &control{conn: conn, replies: make(chan reply, 1), lost: make(chan struct{})}
	go c.read(onEvent)
	return c
}

func (c *control) read(onEvent func(string)) {
	defer close(c.lost)
	const eventCode = 650
	r := textproto.NewReader(bufio.NewReader(c.conn))
	for {
		code, text, err := r.ReadResponse(0)
		if err != nil {
			return
		}
		if code == eventCode {
			onEvent(text)
			continue
		}
		select {
		case c.replies <- reply{code, text}:
		default:
			return // a reply to no command
		}
	}
}

// do sends a command and returns the lines of its reply. It fails with a refusal or errStopped.
func (c *control) do(command string) (string, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	hung := time.AfterFunc(replyTimeout, func() { _ = c.conn.Close() })
	defer hung.Stop()
	if _, err := c.conn.Write([]byte(command + "\r\n")); err != nil {
		return "", errStopped
	}
	select {
	case r := <-c.replies:
		if r.code/100 != 2 {
			return "", refusal(scrub(r.text))
		}
		return r.text, nil
	case <-c.lost:
		return "", errStopped
	}
}

// authenticate proves that each side can read the cookie file, without sending the cookie.
func (c *control) authenticate(cookiePath string) error {
	nonce := []byte(rand.Text())
	text, err := c.do("AUTHCHALLENGE SAFECOOKIE " + hex.EncodeToString(nonce))
	if err != nil {
		return err
	}
	cookie, err := os.ReadFile(cookiePath)
	if err != nil {
		return err
	}
	challenge := fields(text)
	theirNonce, _ := hex.DecodeString(challenge["SERVERNONCE"])
	theirProof, _ := hex.DecodeString(challenge["SERVERHASH"])
	proof := func(direction string) []byte {
		mac := hmac.New(sha256.New, []byte("Tor safe cookie authentication "+direction+" hash"))
		mac.Write(slices.Concat(cookie, nonce, theirNonce))
		return mac.Sum(nil)
	}
	if !hmac.Equal(theirProof, proof("server-to-controller")) {
		return errors.New("another program answers on tor's control port")
	}
	_, err = c.do("AUTHENTICATE " + hex.EncodeToString(proof("controller-to-server")))
	return err
}

var field = regexp.MustCompile(`([\w/-]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))`)

// fields returns the KEY=value and KEY="value" pairs of a reply or an event.
func fields(text string) map[string]string {
	pairs := map[string]string{}
	for _, m := range field.FindAllStringSubmatch(text, -1) {
		pairs[m[1]] = m[2] + m[3]
	}
	return pairs
}

// quote makes any text one value of SETCONF.
func quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

func (c *control) isLost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}
