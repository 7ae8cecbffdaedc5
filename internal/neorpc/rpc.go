package neorpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxResponseSize = 4 << 20

var errNotNeo = errors.New("the answer is not that of a Neo N3 node")

// call makes one JSON-RPC call. Its params are positional, and of mixed types.
func call[T any](ctx context.Context, r *Registry, method string, params ...any) (result T, err error) {
	body, err := json.Marshal(struct {
		Version string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  []any  `json:"params"`
	}{"2.0", 1, method, params})
	if err != nil {
		return result, err
	}
	body, status, err := r.post(ctx, body)
	if err != nil {
		return result, err
	}
	var response struct {
		Result jsontext.Value `json:"result"`
		Error  *struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	malformed := json.Unmarshal(body, &response) != nil
	switch {
	case !malformed && response.Error != nil: // some nodes send these with a status of 4xx or 5xx
		return result, fmt.Errorf("the node refused %s: %.200q (%d)", method, response.Error.Message, response.Error.Code)
	case status != http.StatusOK:
		return result, fmt.Errorf("the node answered with HTTP status %d", status)
	case malformed || json.Unmarshal(response.Result, &result) != nil:
		return result, errNotNeo
	}
	return result, nil
}

func (r *Registry) post(ctx context.Context, body []byte) (answer []byte, status int, err error) {
	select {
	case r.requests <- struct{}{}:
		defer func() { <-r.requests }()
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := r.http.Do(req)
	if err != nil {
		return nil, 0, withoutURL(err)
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, maxResponseSize+1))
	if len(answer) > maxResponseSize {
		err = fmt.Errorf("the answer is larger than %d MiB", maxResponseSize>>20)
	}
	return answer, resp.StatusCode, err
}

func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

// nodeInfo is the part of getversion's result that matters here.
type nodeInfo struct {
	Protocol struct {
		Network *uint32 `json:"network"`
	} `json:"protocol"`
	RPC struct {
		MaxIteratorItems int `json:"maxiteratorresultitems"` // older nodes do not say
	} `json:"rpc"`
}

// nodeInfo describes the node, provided that it is on the network's chain.
func (r *Registry) nodeInfo(ctx context.Context) (nodeInfo, error) {
	r.mu.Lock()
	known := r.node
	r.mu.Unlock()
	if r.now().Before(known.until) {
		return known.value, nil
	}
	info, err := call[nodeInfo](ctx, r, "getversion")
	switch magic := info.Protocol.Network; {
	case err != nil:
		return nodeInfo{}, err
	case magic == nil:
		return nodeInfo{}, errNotNeo
	case *magic != r.network.Magic():
		return nodeInfo{}, fmt.Errorf("%w: its network magic is %d, and %s has %d", ErrWrongChain, *magic, r.network.Name(), r.network.Magic())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.node = cached[nodeInfo]{info, r.now().Add(chainLife)}
	return info, nil
}

// invocation is the result of invokefunction and invokescript.
type invocation struct {
	State     string `json:"state"`
	Exception string `json:"exception"`
	Stack     []item `json:"stack"`
	Session   string `json:"session"`
}

// invoke runs read-only code on the node, and fails unless that ran to its end.
func (r *Registry) invoke(ctx context.Context, method string, params ...any) (invocation, error) {
	if _, err := r.nodeInfo(ctx); err != nil {
		return invocation{}, err
	}
	result, err := call[invocation](ctx, r, method, params...)
	if err == nil && result.State != "HALT" {
		err = fmt.Errorf("the contract %s failed: %.200q", r.network.Registry(), result.Exception)
	}
	return result, err
}
