package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/protocol"
)

func pair(t testing.TB) (a, b *testRelay) {
	a, b = start(t), start(t)
	a.mustConnect(b)
	return a, b
}

func TestCallsGoBothWaysOverOneConnection(t *testing.T) {
	laptop, server := start(t, undiallable), start(t)
	laptop.mustConnect(server)
	must(t, laptop.echo(server.id()))
	must(t, server.echo(laptop.id()))
	must(t, server.Notify(t.Context(), laptop.id(), Request{Method: "news"}))
	if !server.saw("echo from "+laptop.id()) || !laptop.saw("notified news {} by "+server.id()) {
		t.Errorf("the hosts were not told who called")
	}
}

func TestManyCallsAtOnce(t *testing.T) {
	a, b := pair(t)
	var calls errgroup.Group
	for range 400 {
		calls.Go(func() error { return a.echo(b.id()) })
		calls.Go(func() error { return b.echo(a.id()) })
	}
	must(t, calls.Wait())
}

func TestAnswers(t *testing.T) {
	a, b := pair(t)
	b.set(func() {
		b.serving = func(method string) (jsontext.Value, error) {
			switch method {
			case "refuse":
				return nil, protocol.Errorf(protocol.RouteStale, "moved")
			case "fail":
				return nil, errors.New("secret detail")
			case "huge":
				return jsontext.Value(`"` + strings.Repeat("x", protocol.MaxFrameSize) + `"`), nil
			case "panic":
				panic("a fault")
			}
			return nil, nil
		}
	})
	call := func(method string) (jsontext.Value, error) {
		return a.Call(t.Context(), b.id(), Request{Method: method})
	}
	for method, want := range map[string]protocol.Code{"refuse": protocol.RouteStale, "fail": protocol.InternalError, "huge": protocol.InternalError} {
		if _, err := call(method); protocol.CodeOf(err) != want || strings.Contains(err.Error(), "secret") || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("%s: %v", method, err)
		}
	}
	_, err := call("panic")
	wantError(t, err, ErrOutcomeUnknown)
	if got, err := call("nothing"); string(got) != "null" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLargestRequest(t *testing.T) {
	a, b := pair(t)
	padded := func(n int) Request {
		return Request{Method: "echo", Params: jsontext.Value(`{"a":"` + strings.Repeat("x", n) + `"}`)}
	}
	room := protocol.MaxFrameSize - len(`{"jsonrpc":"2.0","method":"echo","id":1,"params":{"a":""}}`)
	_, err := a.Call(t.Context(), b.id(), padded(room))
	must(t, err)
	_, err = a.Call(t.Context(), b.id(), padded(room+1))
	if wantError(t, err, ErrNotSent); protocol.CodeOf(err) != protocol.RequestTooLarge {
		t.Error(err)
	}
}

func TestNotSentOrOutcomeUnknown(t *testing.T) {
	a, b := pair(t)
	full := errors.New("disk full")
	_, err := a.Call(t.Context(), b.id(), Request{Method: "first", BeforeWrite: func() error { return full }})
	wantError(t, err, ErrNotSent)
	wantError(t, err, full)

	ctx, giveUp := context.WithCancel(t.Context())
	release := make(chan struct{})
	b.set(func() {
		b.serving = func(string) (jsontext.Value, error) { giveUp(); <-release; return nil, nil }
	})
	pingingConn := 0
	req := Request{Method: "second", BeforeWrite: func() error { pingingConn++; return nil }}
	_, err = a.Call(ctx, b.id(), req)
	close(release)
	wantError(t, err, ErrOutcomeUnknown)

	b.stop()
	_, err = a.Call(t.Context(), b.id(), req)
	wantError(t, err, ErrNotSent)
	if protocol.CodeOf(err) != "" || pingingConn != 1 || b.saw("first from "+a.id()) {
		t.Errorf("pingingConn %d times: %v", pingingConn, err)
	}
}

// raw writes bytes on a new stream and returns all that comes back.
func raw(from, to *testRelay, name string, sent []byte) (got []byte, err error) {
	err = from.dialer.withStream(from.t.Context(), to.id(), opening{protocol: name}, func(s stream) error {
		if _, err := s.Write(sent); err != nil {
			return err
		}
		_ = s.closeWrite()
		got, err = io.ReadAll(s)
		return err
	})
	return got, err
}

func framed(payload string) []byte { return protocol.AppendFrame(nil, []byte(payload)) }

func TestFramingFaultsGetNoAnswer(t *testing.T) {
	a, b := pair(t)
	for name, sent := range map[string][]byte{
		"not shortest":  {0x81, 0x00, '1'},
		"cut prefix":    {0x81},
		"cut payload":   {0x05, '{'},
		"too large":     binary.AppendUvarint(nil, protocol.MaxFrameSize+1),
		"invalid UTF-8": framed("\"\xff\""),
	} {
		if got, err := raw(a, b, rpcProtocol, sent); len(got) > 0 || !errors.Is(err, yamux.ErrStreamReset) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestEnvelopeRules(t *testing.T) {
	a, b := pair(t)
	for sent, want := range map[string]string{
		`{`:  `"id":null,"error":{"code":-32700`,
		``:   `"id":null,"error":{"code":-32700`,
		`[]`: `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":null,"method":"m"}`:            `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":1.5,"method":"m"}`:             `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"1.0","id":7,"method":"m"}`:               `"id":7,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":7,"method":"m","params":null}`: `"id":7,"error":{"code":-32602`,
		`{"jsonrpc":"2.0","id":7,"method":"m","params":[]}`:   `"id":7,"error":{"code":-32602`,
		`{"jsonrpc":"2.0","id":"x","method":"m","other":1}`:   `{"id":"x","jsonrpc":"2.0","result":{}}`,
	} {
		if got, err := raw(a, b, rpcProtocol, framed(sent)); !strings.Contains(string(got), want) || err != nil {
			t.Errorf("%s: got %q, %v", sent, got, err)
		}
	}
	if got, err := raw(a, b, rpcProtocol, framed(`{"jsonrpc":"2.0","method":"m"}`)); len(got) > 0 || err != nil {
		t.Errorf("a notification got %q, %v", got, err)
	}
}

func TestInvalidAnswersAreNotBelieved(t *testing.T) {
	a := start(t)
	var mu sync.Mutex
	var answer string
	liar := startStock(t, a, func(s io.ReadWriter) {
		_, _ = protocol.ReadFrame(s)
		mu.Lock()
		defer mu.Unlock()
		_, _ = s.Write(framed(answer))
	})
	for _, text := range []string{
		`{"jsonrpc":"2.0","id":2,"result":{}}`,
		`{"jsonrpc":"2.0","id":null,"result":{}}`,
		`{"jsonrpc":"2.0","id":1,"result":{},"error":{"code":-32010,"message":""}}`,
		`{"jsonrpc":"2.0","method":"m"}`,
		`<html>`,
	} {
		mu.Lock()
		answer = text
		mu.Unlock()
		_, err := a.Call(t.Context(), liar.relay.ID, Request{Method: "m"})
		if !errors.Is(err, ErrOutcomeUnknown) || protocol.CodeOf(err) != "" {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	from, to := pair(b)
	to.set(func() { to.quiet = true })
	for b.Loop() {
		must(b, from.echo(to.id()))
	}
}
