// Package xmpp is as much of an XMPP client as the benchmark needs. It waits as seldom as the
// protocol allows: what is queued leaves in one write, when an answer is awaited.
package xmpp

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"net"
	"time"
)

const patience = 90 * time.Second

// Client is one stream to a server. Its arguments go into XML as they are.
type Client struct {
	conn     net.Conn
	decoder  *xml.Decoder
	domain   string
	queued   bytes.Buffer
	handled  int // stanzas since stream management began
	requests int // those that have no answer yet
	// archives has, for each that is being read, what has come so far.
	archives map[string]*Archive
}

// Archive is a position in an account's or a room's message archive (XEP-0313).
type Archive struct {
	// Address is a room's, or empty for the user's own.
	Address string
	// Bodies are the messages that the latest [Client.Fetch] brought.
	Bodies []string
	last   string
}

// element is whatever a server sends at the top of its stream.
type element struct {
	XMLName xml.Name
	Type    string `xml:"type,attr"`
	ID      string `xml:"id,attr"`
	Result  struct {
		Query string `xml:"queryid,attr"`
		ID    string `xml:"id,attr"`
		Body  string `xml:"forwarded>message>body"`
	} `xml:"result"`
	Fin struct {
		Complete bool `xml:"complete,attr"`
	} `xml:"fin"`
	Content string `xml:",innerxml"`
}

// New opens a stream to domain on conn.
func New(conn net.Conn, domain string) *Client {
	c := &Client{conn: conn, decoder: xml.NewDecoder(conn), domain: domain, archives: map[string]*Archive{}}
	c.openStream()
	return c
}

func (c *Client) queue(format string, args ...any) { fmt.Fprintf(&c.queued, format, args...) }

func (c *Client) openStream() {
	c.queue(`<stream:stream xmlns="jabber:client" xmlns:stream="http://etherx.jabber.org/streams" to=%q version="1.0">`, c.domain)
}

func (c *Client) request(kind, id, to, content string) {
	if to != "" {
		to = fmt.Sprintf(" to=%q", to)
	}
	c.requests++
	c.queue(`<iq type=%q id=%q%s>%s</iq>`, kind, id, to, content)
}

// Register queues the making of an account (XEP-0077).
func (c *Client) Register(user, password string) {
	c.request("set", "register", "", `<query xmlns="jabber:iq:register"><username>`+user+`</username><password>`+password+`</password></query>`)
}

// SignIn waits for SASL, which restarts the stream, and queues binding and stream management (XEP-0198).
func (c *Client) SignIn(user, password string) error {
	plain := base64.StdEncoding.EncodeToString([]byte("\x00" + user + "\x00" + password))
	c.queue(`<auth xmlns="urn:ietf:params:xml:ns:xmpp-sasl" mechanism="PLAIN">%s</auth>`, plain)
	if err := c.await("success"); err != nil {
		return err
	}
	c.openStream()
	c.request("set", "bind", "", `<bind xmlns="urn:ietf:params:xml:ns:xmpp-bind"/>`)
	c.queue(`<enable xmlns="urn:xmpp:sm:3"/>`)
	return nil
}

// Appear queues the request for the roster, and the user's presence.
func (c *Client) Appear() {
	c.request("get", "roster", "", `<query xmlns="jabber:iq:roster"/>`)
	c.queue(`<presence/>`)
}

// SetName queues the publishing of what others see (XEP-0172).
func (c *Client) SetName(name string) {
	c.request("set", "name", "", `<pubsub xmlns="http://jabber.org/protocol/pubsub"><publish node="http://jabber.org/protocol/nick">`+
		`<item><nick xmlns="http://jabber.org/protocol/nick">`+name+`</nick></item></publish></pubsub>`)
}

// Join queues entering a room, which makes it if need be.
func (c *Client) Join(room, nickname string) {
	c.queue(`<presence to="%s/%s"><x xmlns="http://jabber.org/protocol/muc"><history maxstanzas="0"/></x></presence>`, room, nickname)
}

// Send queues a message of a kind: "chat" or "groupchat".
func (c *Client) Send(kind, to, body string) {
	c.queue(`<message type=%q to=%q><body>%s</body></message>`, kind, to, body)
}

// Ping queues a question to a server, whose answer shows that it has all that was sent before.
func (c *Client) Ping(domain string) {
	c.request("get", "ping", domain, `<ping xmlns="urn:xmpp:ping"/>`)
}

// Fetch queues the reading of all that is new in an archive.
func (c *Client) Fetch(a *Archive) {
	a.Bodies = nil
	c.askForPage(a)
}

// PageSize is the most messages that are asked for at once.
const PageSize = 500

func (c *Client) askForPage(a *Archive) {
	id, after := "archive-"+a.Address, ""
	if a.last != "" {
		after = "<after>" + a.last + "</after>"
	}
	c.archives[id] = a
	c.request("set", id, a.Address, fmt.Sprintf(
		`<query xmlns="urn:xmpp:mam:2" queryid=%q><set xmlns="http://jabber.org/protocol/rsm"><max>%d</max>%s</set></query>`, id, PageSize, after))
}

// Wait sends what is queued, and returns once the server has acknowledged it and every request has its answer.
func (c *Client) Wait() error {
	c.queue(`<r xmlns="urn:xmpp:sm:3"/>`)
	err := c.await("a")
	for err == nil && c.requests > 0 {
		err = c.await("iq")
	}
	return err
}

// await handles what comes, up to and including an element of that name.
func (c *Client) await(name string) error {
	_ = c.conn.SetDeadline(time.Now().Add(patience)) // the write fails alike
	for {
		if _, err := c.queued.WriteTo(c.conn); err != nil {
			return err
		}
		e, err := c.next()
		if err != nil {
			return fmt.Errorf("waiting for <%s>: %w", name, err)
		}
		if err := c.handle(e); err != nil || e.XMLName.Local == name {
			return err
		}
	}
}

func (c *Client) next() (e element, _ error) {
	for {
		token, err := c.decoder.Token()
		if err != nil {
			return e, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local != "stream" {
			err := c.decoder.DecodeElement(&e, &start)
			return e, err
		}
	}
}

func (c *Client) handle(e element) error {
	name := e.XMLName.Local
	if e.Type == "error" || name == "error" || name == "failure" || name == "failed" {
		return fmt.Errorf("the server refused: <%s>%s", name, e.Content)
	}
	switch name {
	case "enabled":
		c.handled = 0
	case "r":
		c.queue(`<a xmlns="urn:xmpp:sm:3" h="%d"/>`, c.handled)
	case "presence":
		c.handled++
	case "message":
		c.handled++
		if a := c.archives[e.Result.Query]; a != nil {
			a.Bodies, a.last = append(a.Bodies, e.Result.Body), e.Result.ID
		}
	case "iq":
		c.handled++
		if e.Type == "result" {
			c.requests--
		}
		if a := c.archives[e.ID]; a != nil && !e.Fin.Complete {
			c.askForPage(a)
		}
	}
	return nil
}

// Close ends the stream, and does not wait for the server to.
func (c *Client) Close() {
	c.queue(`</stream:stream>`)
	_, _ = c.queued.WriteTo(c.conn) // all that counts has been acknowledged
	c.conn.Close()
}
