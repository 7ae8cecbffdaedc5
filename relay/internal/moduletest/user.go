package moduletest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// User is one device with one session. It signs in at its first call, and again after a restart.
type User struct {
	*Rig
	Key    *neo.Key
	Device *protocol.Device
	Cert   protocol.Certificate
	// Mode is that of its session; "" does not sign in.
	Mode protocol.Mode
	// Heard collects the notifications that have been read.
	Heard []protocol.Request

	at    *httptest.Server // where it has signed in
	token string
	conn  *websocket.Conn
}

// DeviceOf returns a new device of the account with this key.
func (r *Rig) DeviceOf(key *neo.Key) *User {
	device := protocol.NewDevice(protocol.Key32(protocol.Random(32)), protocol.Key32(protocol.Random(32)))
	cert := Must(protocol.NewCertificate(r.Network, key, device, r.Now(), r.Now().Add(Day)))
	return &User{Rig: r, Key: key, Device: device, Cert: cert, Mode: protocol.DeviceMode}
}

func (u *User) connect() {
	u.at = u.server
	if u.Socket {
		dialer := websocket.Dialer{TLSClientConfig: u.server.Client().Transport.(*http.Transport).TLSClientConfig}
		conn, response, err := dialer.Dial("wss"+strings.TrimPrefix(u.server.URL, "https")+protocol.BasePath, nil)
		u.Want("", err, "dialling")
		u.conn = conn
		u.Cleanup(func() { conn.Close(); response.Body.Close() })
	}
	if u.Mode != "" {
		var credentials protocol.Credentials
		u.Want("", protocol.Decode(Must(u.Call(signIn, protocol.MustEncode(signInParams{u.Cert, u.Mode}))), &credentials), "signing in")
		u.token = credentials.Token
	}
}

// Call returns a method's result, which is null if it has none.
func (u *User) Call(m protocol.Method, params protocol.Doc) (protocol.Doc, error) {
	if u.at != u.server {
		u.connect()
	}
	if !u.Socket {
		return u.callHTTP(m, params)
	}
	if err := u.conn.WriteMessage(websocket.TextMessage, protocol.Request{ID: protocol.RequestID(1), Method: m.Name, Params: params}.Frame()); err != nil {
		return nil, err
	}
	for {
		if res := u.Receive(); res.Err != nil {
			return nil, res.Err
		} else if res.ID != nil {
			return res.Result, nil
		}
	}
}

// Receive waits for the next frame on the user's WebSocket.
func (u *User) Receive() protocol.Response {
	_ = u.conn.SetReadDeadline(time.Now().Add(time.Minute))
	_, frame, err := u.conn.ReadMessage()
	if len(frame) > protocol.MaxFrameSize {
		u.Errorf("a frame has %d bytes", len(frame))
	}
	res := Must(protocol.ParseResponse(Must(frame, err)))
	if res.Notification.Method != "" {
		u.Heard = append(u.Heard, res.Notification)
	}
	return res
}

func (u *User) callHTTP(m protocol.Method, doc protocol.Doc) (protocol.Doc, error) {
	address := protocol.MethodURL(u.server.URL+protocol.BasePath, m.Name)
	if m.Verb == "GET" {
		query := url.Values{}
		for name, value := range doc.Members() {
			query.Set(name, strings.Trim(string(value), `"`))
		}
		address, doc = address+"?"+query.Encode(), nil
	}
	request := Must(http.NewRequest(m.Verb, address, bytes.NewReader(doc)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(protocol.SessionHeader, u.token)
	response, err := u.server.Client().Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, refusal := Must(io.ReadAll(response.Body)), new(protocol.Error)
	switch response.StatusCode {
	case http.StatusOK:
		return body, nil
	case http.StatusNoContent:
		return protocol.Doc("null"), nil
	}
	return nil, protocol.First(protocol.Decode(body, refusal), refusal)
}

// Do calls a method that has no result.
func (u *User) Do(m protocol.Method, params any) error {
	doc, err := u.Call(m, protocol.MustEncode(params))
	if err == nil && string(doc) != "null" {
		u.Errorf("%s has the result %s", m.Name, doc)
	}
	return err
}

// Sign signs doc with some members replaced: a name and then its JSON, or "" to remove it.
func (u *User) Sign(doc protocol.Doc, changes ...string) protocol.Doc {
	for change := range slices.Chunk(changes, 2) {
		doc = doc.Without(change[0])
		if change[1] != "" {
			doc = doc.With(change[0], Must(protocol.Canonical([]byte(change[1]))))
		}
	}
	return u.Network.Sign(doc, u.Device, "device_signature")
}
