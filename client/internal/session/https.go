package session

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

// maxResponse bounds an HTTP answer, for which the specification sets no limit.
const maxResponse = 16 << 20

type httpsTransport struct {
	endpoint string
	client   *http.Transport // follows no redirect, so the token stays with its origin
	moved    atomic.Int64
}

func (t *httpsTransport) call(ctx context.Context, method protocol.Method, token string, params protocol.Doc) (protocol.Doc, error) {
	if method.Verb == "" {
		return nil, protocol.Errorf(protocol.MethodNotFound, "%s needs a WebSocket", method.Name)
	}
	req, err := t.request(ctx, method, params)
	if err != nil {
		return nil, err
	}
	if token != "" {
		req.Header.Set(protocol.SessionHeader, token)
	}
	t.moved.Add(req.ContentLength) // buffers hide how it leaves, so it earns its time at once
	res, err := t.client.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(counted{io.LimitReader(res.Body, maxResponse), func(n int) { t.moved.Add(int64(n)) }})
	if err != nil {
		return nil, err
	}
	switch res.StatusCode {
	case http.StatusNoContent:
		return protocol.Doc("null"), nil
	case http.StatusOK:
		doc, err := protocol.Canonical(body)
		return doc, InvalidAnswer(method, err)
	case http.StatusRequestEntityTooLarge:
		return nil, protocol.Errorf(protocol.RequestTooLarge, "it is too large for the relay, or for a proxy in front of it")
	}
	refusal := new(protocol.Error)
	if protocol.Decode(body, refusal) != nil || !refusal.Code.Known() { // from a proxy, say: the outcome is unknown
		return nil, fault.New(fault.Unreachable, "the relay's address answers with HTTP status %d", res.StatusCode).
			Try("check the link, and that the relay is running")
	}
	return nil, refusal
}

func (t *httpsTransport) request(ctx context.Context, method protocol.Method, params protocol.Doc) (*http.Request, error) {
	address := protocol.MethodURL(t.endpoint, method.Name)
	if method.Verb != http.MethodGet && len(params) > len("{}") {
		req, err := http.NewRequestWithContext(ctx, method.Verb, address, bytes.NewReader(params))
		if err == nil {
			req.Header.Set("Content-Type", "application/json")
		}
		return req, err
	}
	query := url.Values{}
	for name, value := range params.Members() {
		if text, err := jsontext.AppendUnquote(nil, value); err == nil {
			value = text
		}
		query.Set(name, string(value))
	}
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	return http.NewRequestWithContext(ctx, method.Verb, address, nil)
}

// counted is a reader that tells of what arrives.
type counted struct {
	io.Reader
	arrived func(n int)
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.arrived(n)
	return n, err
}
