// Package neotest is a Neo JSON-RPC node for tests, on loopback, that holds only a relay registry.
package neotest

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
)

// Mode is the way in which a node hands out an iterator.
type Mode int

// The modes of real nodes.
const (
	// Sessions keeps the iterator for traverseiterator.
	Sessions Mode = iota
	// SessionsOff names an iterator that cannot be read, as the C# node does by default.
	SessionsOff
	// Inline gives its first values and says whether there are more, as neo-go does without sessions.
	Inline
	// LostSessions has forgotten each session by the next request, as a load balancer may.
	LostSessions
)

// pageLimit is the node's MaxIteratorResultItems, below the usual 100 to catch a client that assumes that.
const pageLimit = 50

type object = map[string]any

// Node is safe for concurrent use.
type Node struct {
	// URL is its JSON-RPC address.
	URL string

	network  protocol.Network
	mu       sync.Mutex
	mode     Mode
	down     bool
	ids      []protocol.RelayID
	entries  []object
	sessions map[string][]object
	requests int
}

// Start serves an empty registry for the network until the test ends.
func Start(t testing.TB, network protocol.Network) *Node {
	n := &Node{network: network, sessions: map[string][]object{}}
	server := httptest.NewServer(http.HandlerFunc(n.serve))
	t.Cleanup(server.Close)
	n.URL = server.URL
	return n
}

// Set registers a relay or changes its entry. The status is "active", "disabled" or "suspended".
func (n *Node) Set(id protocol.RelayID, endpoint, status string) {
	text := func(b []byte) object { return object{"type": "ByteString", "value": b} }
	entry := object{"type": "Array", "value": []object{
		text(hashBytes(string(id))), text([]byte(endpoint)), text([]byte(status)), {"type": "Integer", "value": "1730000000000"},
	}}
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := slices.Index(n.ids, id); i >= 0 {
		n.entries[i] = entry
	} else {
		n.ids, n.entries = append(n.ids, id), append(n.entries, entry)
	}
}

func hashBytes(text string) []byte {
	hash, _ := hex.DecodeString(text[len("0x"):])
	slices.Reverse(hash)
	return hash
}

// SetMode changes how iterators are handed out.
func (n *Node) SetMode(mode Mode) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.mode = mode
}

// SetDown makes every request fail, or work again.
func (n *Node) SetDown(down bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = down
}

// Load returns the number of requests so far, and of sessions left open.
func (n *Node) Load() (requests, sessions int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.requests, len(n.sessions)
}

func (n *Node) serve(w http.ResponseWriter, r *http.Request) {
	var req struct {
		ID     jsontext.Value   `json:"id"`
		Method string           `json:"method"`
		Params []jsontext.Value `json:"params"`
	}
	err := json.UnmarshalRead(r.Body, &req)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.requests++
	if n.down || err != nil || req.Params == nil {
		http.Error(w, "unavailable", http.StatusServiceUnavailable)
		return
	}
	response := object{"jsonrpc": "2.0", "id": req.ID}
	if result, err := n.answer(req.Method, req.Params); err != nil {
		response["error"] = object{"code": -32602, "message": err.Error()}
	} else {
		response["result"] = result
	}
	_ = json.MarshalWrite(w, response)
}

func read(params []jsontext.Value, into ...any) error {
	if len(params) != len(into) {
		return errors.New("wrong number of params")
	}
	for i, param := range params {
		if err := json.Unmarshal(param, into[i]); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) answer(method string, params []jsontext.Value) (any, error) {
	var session, iterator string
	switch method {
	case "getversion":
		return object{
			"protocol": object{"network": n.network.Magic(), "addressversion": 53},
			"rpc":      object{"maxiteratorresultitems": pageLimit, "sessionenabled": n.mode == Sessions || n.mode == LostSessions},
		}, nil
	case "invokefunction":
		var contract, function string
		var args []map[string]string
		err := read(params, &contract, &function, &args)
		return n.invokeFunction(contract, function, args), err
	case "invokescript":
		var script []byte
		err := read(params, &script)
		return n.invokeScript(script), err
	case "traverseiterator":
		var count int
		if err := read(params, &session, &iterator, &count); err != nil || count > pageLimit {
			return nil, errors.Join(err, errors.New("invalid iterator items count"))
		}
		rest, ok := n.sessions[session]
		if !ok || iterator != iteratorID {
			return nil, errors.New("unknown session or iterator")
		}
		count = min(count, len(rest))
		n.sessions[session] = rest[count:]
		return rest[:count], nil
	case "terminatesession":
		err := read(params, &session)
		delete(n.sessions, session)
		return true, err
	}
	return nil, errors.New("method not found")
}

const iteratorID = "00000000-0000-4000-8000-000000000001"

func halt(stack ...object) object { return object{"state": "HALT", "exception": nil, "stack": stack} }

func fault(why string) object { return object{"state": "FAULT", "exception": why, "stack": []object{}} }

func (n *Node) invokeFunction(contract, function string, args []map[string]string) object {
	switch {
	case contract != n.network.Registry():
		return fault("Called Contract Does Not Exist: " + contract)
	case function == "getRelay" && len(args) == 1 && args[0]["type"] == "Hash160":
		if i := slices.Index(n.ids, protocol.RelayID(args[0]["value"])); i >= 0 {
			return halt(n.entries[i])
		}
		return halt(object{"type": "Any"})
	case function != "listRelays" || len(args) != 0:
		return fault("no such method")
	case n.mode == Inline:
		first := n.entries[:min(len(n.entries), pageLimit)]
		return halt(object{"type": "InteropInterface", "iterator": first, "truncated": len(first) < len(n.entries)})
	}
	result, session := halt(object{"type": "InteropInterface", "interface": "IIterator", "id": iteratorID}), rand.Text()
	if n.mode != SessionsOff {
		result["session"] = session
	}
	if n.mode == Sessions {
		n.sessions[session] = slices.Clone(n.entries)
	}
	return result
}
