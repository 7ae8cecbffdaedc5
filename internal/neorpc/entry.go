package neorpc

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// Status is a relay's standing in the registry.
type Status string

// The statuses of the specification. Only an active relay may be used.
const (
	Active    Status = "active"
	Disabled  Status = "disabled"  // by its operator
	Suspended Status = "suspended" // by the registry's owner

	unregistered  Status = "not registered"
	unknownStatus Status = "in a state that this version does not know"
)

// Entry is a relay's record in the registry.
type Entry struct {
	RelayID protocol.RelayID
	// Endpoint is the HTTPS address at which its descriptor is found. It is empty if the registered
	// one breaks the rules for endpoints, few of which the contract enforces.
	Endpoint string
	Status   Status
}

var errNotEntry = errors.New("the contract's answer is not a relay entry")

// item is a value of Neo's virtual machine.
type item struct {
	Type  string         `json:"type"`
	Value jsontext.Value `json:"value"`
	// An iterator has an ID within a session, or else, from some nodes, its first values.
	ID        string `json:"id"`
	Iterator  []item `json:"iterator"`
	Truncated *bool  `json:"truncated"`
}

func (it item) bytes() (b []byte, ok bool) {
	ok = (it.Type == "ByteString" || it.Type == "Buffer") && json.Unmarshal(it.Value, &b) == nil
	return b, ok
}

func (it item) entry() (Entry, error) {
	var fields []item
	if (it.Type != "Array" && it.Type != "Struct") || json.Unmarshal(it.Value, &fields) != nil || len(fields) < 4 {
		return Entry{}, errNotEntry
	}
	hash, _ := fields[0].bytes()
	endpoint, _ := fields[1].bytes()
	status, ok := fields[2].bytes()
	if len(hash) != len(neo.ScriptHash{}) || !ok {
		return Entry{}, errNotEntry
	}
	e := Entry{protocol.RelayID(neo.ScriptHash(hash).String()), string(endpoint), Status(status)}
	if !strings.HasPrefix(e.Endpoint, "https://") || protocol.CheckEndpoint(e.Endpoint) != nil {
		e.Endpoint = ""
	}
	if e.Status != Active && e.Status != Disabled && e.Status != Suspended {
		e.Status = unknownStatus
	}
	return e, nil
}

// argument is a parameter of a contract's method.
type argument struct {
	Type  string `json:"type"`
	Value string `json:"value"`
}

func (r *Registry) getRelay(ctx context.Context, id protocol.RelayID) (Entry, error) {
	result, err := r.invoke(ctx, "invokefunction", r.network.Registry(), "getRelay", []argument{{"Hash160", string(id)}})
	switch {
	case err != nil:
		return Entry{}, err
	case len(result.Stack) != 1:
		return Entry{}, errNotEntry
	case result.Stack[0].Type == "Any": // null
		return Entry{RelayID: id, Status: unregistered}, nil
	}
	e, err := result.Stack[0].entry()
	if err == nil && e.RelayID != id {
		return Entry{}, errors.New("the contract answered about another relay")
	}
	return e, err
}
