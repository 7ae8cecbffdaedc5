//go:build linux

package load

import (
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
)

const network = protocol.OpenNetwork

// account is an account with one device, and no profile on disk.
type account struct {
	key         *neo.Key
	device      *protocol.Device
	certificate protocol.Certificate
	deviceID    protocol.DeviceID
}

// newAccount makes an account that lives on a relay with open registration.
func newAccount(relay protocol.RelayHint) (*account, error) {
	key, err := neo.NewKey(protocol.Random(32))
	if err != nil {
		return nil, err
	}
	a := &account{key: key, device: protocol.NewDevice(protocol.Key32(protocol.Random(32)), protocol.Key32(protocol.Random(32)))}
	now := time.Now()
	a.certificate, err = protocol.NewCertificate(network, key, a.device, now.Add(-time.Minute), now.AddDate(1, 0, 0))
	if err != nil {
		return nil, err
	}
	a.deviceID = a.certificate.ID(network)
	state, err1 := protocol.NewDeviceState(network, key, 1, []protocol.Certificate{a.certificate})
	route, err2 := protocol.NewRoute(network, key, 1, protocol.RelayHint{Key: relay.Key}, now, now.AddDate(1, 0, 0))
	if err := protocol.First(err1, err2); err != nil {
		return nil, err
	}
	c, err := a.connect(relay, protocol.AuthAccountVerify, func(to protocol.Audience, nonce string) protocol.Doc {
		return protocol.MustEncode(protocol.NewAccountProof(network, to, key, nonce))
	})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	_, err1 = c.call(request(protocol.DeviceStatePublish, state.JSON()))
	_, err2 = c.call(request(protocol.RoutePublish, route.JSON()))
	return a, protocol.First(err1, err2)
}

// signIn returns a connection with a session of the account's device.
func (a *account) signIn(relay protocol.RelayHint) (socket, error) {
	return a.connect(relay, protocol.AuthDeviceVerify, func(to protocol.Audience, nonce string) protocol.Doc {
		return protocol.MustEncode(protocol.NewDeviceProof(network, to, a.device, a.certificate, nonce, time.Now()))
	})
}

func (a *account) connect(relay protocol.RelayHint, verify protocol.Method, prove func(to protocol.Audience, nonce string) protocol.Doc) (socket, error) {
	origin, err := protocol.Origin(relay.Endpoint)
	if err != nil {
		return socket{}, err
	}
	dialer := websocket.Dialer{TLSClientConfig: relaytls.ClientConfig(neo.PublicKey(relay.Key))}
	ws, res, err := dialer.Dial("wss"+strings.TrimPrefix(relay.Endpoint, "https"), nil)
	if err != nil {
		return socket{}, err
	}
	res.Body.Close()
	c := socket{ws}
	var challenge protocol.Challenge
	doc, err := c.call(request(protocol.AuthChallenge, protocol.MustEncode(protocol.AccountParams{Account: a.certificate.Account})))
	err = protocol.First(err, protocol.Decode(doc, &challenge))
	if err == nil {
		_, err = c.call(request(verify, prove(protocol.Audience{RelayID: relay.Key.RelayID(), Origin: origin}, challenge.Nonce)))
	}
	if err != nil {
		c.Close()
	}
	return c, err
}

// socket makes one call at a time.
type socket struct{ *websocket.Conn }

func request(method protocol.Method, params protocol.Doc) []byte {
	return protocol.Request{ID: protocol.RequestID(1), Method: method.Name, Params: params}.Frame()
}

func (c socket) call(request []byte) (protocol.Doc, error) {
	_ = c.SetReadDeadline(time.Now().Add(proc.Patience)) // the read fails alike
	if err := c.WriteMessage(websocket.TextMessage, request); err != nil {
		return nil, err
	}
	for {
		_, frame, err := c.ReadMessage()
		if err != nil {
			return nil, err
		}
		switch res, err := protocol.ParseResponse(frame); {
		case err != nil:
			return nil, err
		case res.Err != nil:
			return nil, res.Err
		case res.ID != nil:
			return res.Result, nil
		}
	}
}
