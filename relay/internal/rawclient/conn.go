package rawclient

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

// Patience is how long anything is waited for.
const Patience = time.Minute

// codes is the specification's table: each code's HTTP status and JSON-RPC number.
var codes = map[string][2]int64{
	"bad_request": {400, -32602}, "method_not_found": {400, -32601}, "internal_error": {503, -32603},
	"unauthorized": {401, -32001}, "forbidden": {403, -32003}, "invalid_signature": {400, -32004},
	"device_unknown": {400, -32005}, "clock_skew": {400, -32006}, "not_found": {404, -32010},
	"state_conflict": {409, -32011}, "stale_state": {400, -32012}, "invalid_state": {400, -32013},
	"message_expired": {400, -32014}, "request_too_large": {413, -32015}, "target_not_local": {400, -32020},
	"route_stale": {400, -32021}, "route_not_found": {404, -32022}, "bad_gateway": {503, -32023},
	"rate_limited": {429, -32030}, "temporarily_unavailable": {503, -32031},
}

// verbs has the methods that are not called with POST.
var verbs = map[string]string{
	"relay.descriptor": "GET", "relay.info": "GET", "device.state.publish": "PUT", "device.state.resolve": "GET",
	"profile.publish": "PUT", "profile.resolve": "GET", "account.route.publish": "PUT", "account.route.resolve": "GET",
	"message.delivery.status": "GET", "message.timeline.sync": "GET", "godwit.account.reach": "GET",
}

// Refusal is a well-formed error response.
type Refusal struct {
	Code, Message string
	Data          Object
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// Conn is a client of one relay, over one transport.
type Conn struct {
	// Token is the session that HTTP requests carry.
	Token string
	// Origin is what proofs are bound to.
	Origin string
	// Socket is nil over HTTP.
	Socket *websocket.Conn
	// Notifications has those that arrived, and is closed with the socket.
	Notifications chan Object

	endpoint string
	client   *http.Client
	mu       sync.Mutex
	broken   error
	lastID   int64
	waiting  map[int64]chan Object
}

// Dial makes a client of the relay at an HTTPS endpoint, on WebSocket or not.
func Dial(endpoint string, config *tls.Config, socket bool) (*Conn, error) {
	c := &Conn{endpoint: endpoint, client: &http.Client{Timeout: Patience, Transport: &http.Transport{TLSClientConfig: config}}}
	c.Origin = "https://" + must(url.Parse(endpoint)).Host
	if !socket {
		return c, nil
	}
	var err error
	c.Socket, err = DialSocket(endpoint, config)
	if err != nil {
		return nil, err
	}
	c.Notifications, c.waiting = make(chan Object, 1<<12), map[int64]chan Object{}
	go c.read()
	return c, nil
}

// DialSocket opens a WebSocket connection that nothing reads.
func DialSocket(endpoint string, config *tls.Config) (*websocket.Conn, error) {
	socket, res, err := (&websocket.Dialer{TLSClientConfig: config}).Dial("wss"+strings.TrimPrefix(endpoint, "https"), nil)
	if res != nil {
		res.Body.Close()
	}
	return socket, err
}

// Close drops its connections.
func (c *Conn) Close() {
	c.client.CloseIdleConnections()
	if c.Socket != nil {
		c.Socket.Close()
	}
}

func (c *Conn) read() {
	defer close(c.Notifications)
	for {
		var frame Object
		_, data, err := c.Socket.ReadMessage()
		if err == nil {
			err = decode(data, &frame)
		}
		c.mu.Lock()
		c.broken = err
		for id, answer := range c.waiting {
			if err != nil || frame["id"] != nil && id == frame.Int("id") {
				answer <- frame
				delete(c.waiting, id)
			}
		}
		c.mu.Unlock()
		if err != nil {
			return
		}
		if _, isResponse := frame["id"]; !isResponse {
			select {
			case c.Notifications <- frame:
			default:
			}
		}
	}
}

// Call makes a request. A refusal is a [*Refusal]; any other error says that the
// relay is gone or broke the specification.
func (c *Conn) Call(method string, params Object) (Object, error) {
	if c.Socket == nil {
		return c.callHTTP(method, params)
	}
	answer := make(chan Object, 1)
	c.mu.Lock()
	c.lastID++
	c.waiting[c.lastID] = answer
	request := Object{"jsonrpc": "2.0", "id": c.lastID, "method": method}
	if params != nil {
		request["params"] = params
	}
	err := c.broken
	if err == nil {
		err = c.Socket.WriteMessage(websocket.TextMessage, Canonical(request))
	}
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	var frame Object
	select {
	case frame = <-answer:
	case <-time.After(Patience):
	}
	result, hasResult := frame["result"]
	if frame.Str("jsonrpc") != "2.0" || hasResult == (frame["error"] != nil) {
		return nil, fmt.Errorf("no valid answer to %s: %v", method, frame)
	}
	if hasResult {
		object, _ := result.(map[string]any)
		return object, nil
	}
	refusal := frame.Obj("error")
	for code, numbers := range codes {
		if numbers[1] == refusal.Int("code") {
			return nil, &Refusal{code, refusal.Str("message"), refusal.Obj("data")}
		}
	}
	return nil, fmt.Errorf("an undefined error code: %v", refusal)
}

func (c *Conn) callHTTP(method string, params Object) (Object, error) {
	verb, path := verbs[method], strings.ReplaceAll(method, ".", "/")
	if verb == "" || params["authorization"] != nil {
		verb = "POST"
	}
	if verb != "GET" {
		return c.HTTP(verb, path, "application/json", Canonical(params))
	}
	query := url.Values{}
	for name, value := range params {
		query.Set(name, fmt.Sprint(value))
	}
	return c.HTTP(verb, path+"?"+query.Encode(), "", nil)
}

// HTTP makes any request under the endpoint, and holds the response to the specification.
func (c *Conn) HTTP(verb, path, contentType string, body []byte) (Object, error) {
	req, err := http.NewRequest(verb, c.endpoint+"/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	if c.Token != "" {
		req.Header.Set("X-Meshline-Session", c.Token)
	}
	res, err := c.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode == http.StatusNoContent {
		return nil, err
	}
	var answer Object
	if decode(data, &answer) != nil || answer == nil || res.Header.Get("Content-Type") != "application/json" {
		return nil, fmt.Errorf("status %d came with no JSON object: %.200s", res.StatusCode, data)
	}
	if res.StatusCode == http.StatusOK {
		return answer, nil
	}
	refusal := &Refusal{answer.Str("code"), answer.Str("message"), answer.Obj("data")}
	if codes[refusal.Code][0] != int64(res.StatusCode) {
		return nil, fmt.Errorf("%q came with status %d", refusal.Code, res.StatusCode)
	}
	if wait := refusal.Data["retry_after"]; wait != nil && fmt.Sprint(wait) != res.Header.Get("Retry-After") {
		return nil, errors.New("retry_after and its header differ")
	}
	return nil, refusal
}

// Nonce gets a challenge.
func (c *Conn) Nonce(a *Account) (string, error) {
	challenge, err := c.Call("auth.challenge", Object{"account": a.ID})
	return challenge.Str("nonce"), err
}

// Proof returns the parameters of auth.device.verify.
func (d *Device) Proof(relayID, origin, nonce string) Object {
	now := d.Account.Now().Unix()
	signed := d.Sign(Object{
		"$type": "meshline.relay.auth", "relay_id": relayID, "origin": origin,
		"account": d.Account.ID, "device_id": d.ID, "nonce": nonce, "timestamp": now,
	})
	return Object{"nonce": nonce, "timestamp": now, "signer_certificate": d.Certificate, "device_signature": signed["device_signature"]}
}

// Proof returns the parameters of auth.account.verify.
func (a *Account) Proof(relayID, origin, nonce string) Object {
	return a.Sign(Object{
		"$type": "meshline.relay.account_auth", "relay_id": relayID, "origin": origin,
		"account": a.ID, "account_public_key": a.PublicKey, "nonce": nonce,
	}, "account_signature").With("$type", nil, "relay_id", nil, "origin", nil, "account", nil)
}

// SignIn starts a session of the device, or of the account if the device is nil.
func (c *Conn) SignIn(relayID string, a *Account, d *Device) (credentials Object, _ error) {
	nonce, err := c.Nonce(a)
	switch {
	case err != nil:
	case d == nil:
		credentials, err = c.Call("auth.account.verify", a.Proof(relayID, c.Origin, nonce))
	default:
		credentials, err = c.Call("auth.device.verify", d.Proof(relayID, c.Origin, nonce))
	}
	if err == nil {
		c.Token = credentials.Str("token")
	}
	return credentials, err
}
