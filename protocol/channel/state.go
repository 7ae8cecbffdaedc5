package channel

import (
	"maps"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// State is what a post says after its edits, unknown fields included. It marshals as one object.
type State struct {
	Content
	doc protocol.Doc
}

// Apply returns the state after an edit. It refuses one that would leave neither a body nor an
// attachment, and, as state_conflict, a change whose revision is not above the state's.
func (s State) Apply(e Edit) (State, error) {
	var next State
	err := next.UnmarshalJSON(patch(s.doc, e.JSON().Without(editFrame...)))
	revision := revisionOf(e.JSON())
	if err == nil && revision > 0 && revision <= revisionOf(s.doc) && !next.Equal(s) {
		return s, protocol.Errorf(protocol.StateConflict, "the post has a later edit")
	}
	return next, err
}

// NextRevision returns the revision for an edit made now. It follows the clock, so that it is also
// above those of earlier edits that the host has kept from the editor.
func (s State) NextRevision(now time.Time) int64 { return max(revisionOf(s.doc)+1, now.Unix()) }

// revisionOf returns the godwit_revision of an edit or a state, or 0 if it has no usable one. The
// largest integer is not usable, since no edit could follow it.
func revisionOf(doc protocol.Doc) int64 {
	revision, _ := protocol.ParseInteger(string(doc.Get("godwit_revision")))
	if revision < 0 || revision == protocol.MaxInteger {
		return 0
	}
	return revision
}

// Equal reports whether both say exactly the same. An edit that leaves the state equal is no event.
func (s State) Equal(other State) bool { return s.doc.Equal(other.doc) }

// ReplyTo returns the sequence of the post that this one answers, or 0.
func (s State) ReplyTo() int64 {
	sequence, _ := protocol.ParseInteger(string(s.doc.Get("godwit_reply_to")))
	return max(sequence, 0)
}

// MarshalJSON returns the state in canonical form.
func (s State) MarshalJSON() ([]byte, error) { return s.doc, nil }

// UnmarshalJSON checks the content and keeps the JSON.
func (s *State) UnmarshalJSON(data []byte) error {
	*s = State{}
	if err := protocol.First(protocol.Decode(data, &s.Content), s.doc.UnmarshalJSON(data)); err != nil {
		return err
	}
	return protocol.CheckContent(s.Body, s.Attachments)
}

// patch returns doc with each member of change set, or removed where it is null. It goes through
// a map because an edit may have thousands of members.
func patch(doc, change protocol.Doc) protocol.Doc {
	members := maps.Collect(doc.Members())
	for name, value := range change.Members() {
		members[name] = value
		if string(value) == "null" {
			delete(members, name)
		}
	}
	return protocol.MustEncode(members)
}
