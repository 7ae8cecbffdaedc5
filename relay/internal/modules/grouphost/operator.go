package grouphost

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Summary is what an operator sees of a group.
type Summary struct {
	ID      group.ID
	Name    string
	Owner   protocol.AccountID
	Members int
	// Bytes is the size of its retained events.
	Bytes int64
	// ClosedAt is zero while it is open. Moved is set if the closing points to a successor.
	ClosedAt time.Time
	Moved    bool
}

// CountOpen counts the groups that are not closed.
func CountOpen(r relaystore.Reader) (int, error) {
	open, err := r.Scan(string(created), relaystore.Keys{})
	return len(open), err
}

// Summaries describes groups, in the order of their IDs.
func Summaries(r relaystore.Reader, n protocol.Network, keys relaystore.Keys) (list []Summary, _ error) {
	page, err := headers.Scan(r, keys)
	if err != nil {
		return nil, err
	}
	for _, g := range page {
		state, _, err := states.Get(r, g.Key)
		s := Summary{ID: group.ID(g.Key), Name: state.Name, Owner: state.Owner, Members: len(state.Members), Bytes: g.Value.ChainBytes + g.Value.MessageBytes}
		if err == nil && g.Value.Closed {
			err = s.readClosing(r, n)
		}
		if err != nil {
			return nil, err
		}
		list = append(list, s)
	}
	return list, nil
}

// readClosing reads the last administration event of a closed group.
func (s *Summary) readClosing(r relaystore.Reader, n protocol.Network) error {
	last, err := r.Read(view{id: s.ID}.timeline(), relaystore.Span{Class: classAdmin, Reverse: true, Limit: 1})
	var event group.Event
	if err == nil && len(last) == 1 {
		err = json.Unmarshal(last[0].Value, &event)
	}
	s.ClosedAt = time.Unix(event.AcceptedAt, 0)
	var op group.Operation
	if err != nil || protocol.Decode(event.Payload, &op) != nil {
		return err
	}
	if closing, ok := op.Action.(group.Close); ok {
		_, s.Moved = closing.Pointer(n)
	}
	return nil
}
