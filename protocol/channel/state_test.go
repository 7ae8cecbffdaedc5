package channel

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

func TestRevisionsOrderEdits(t *testing.T) {
	device := protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2})
	edit := func(text, revision string) (e Edit) {
		body := protocol.Body{ContentType: protocol.PlainText, Text: text}
		doc := must(NewEdit(protocol.OpenNetwork, device, Target{"chan_AAAAAAAAAAAAAAAAAAAAAA", 1}, body, 0)).JSON()
		if revision != "" {
			doc = doc.With("godwit_revision", protocol.Doc(revision))
		}
		if err := e.UnmarshalJSON(doc); err != nil {
			t.Fatal(err)
		}
		return e
	}
	state := must(State{doc: protocol.Doc("{}")}.Apply(edit("old", "50")))
	for _, c := range []struct {
		text, revision string
		refused        bool
		next           int64
	}{
		{"new", "51", false, 52},
		{"new", "50", true, 51},
		{"new", "49", true, 51},
		{"old", "50", false, 51},
		{"new", "", false, 51},
		{"new", "null", false, 10},
		{"new", `"x"`, false, 10},
		{"new", "-1", false, 10},
		{"new", "9007199254740991", false, 10},
	} {
		after, err := state.Apply(edit(c.text, c.revision))
		if (protocol.CodeOf(err) == protocol.StateConflict) != c.refused || !c.refused && (err != nil || after.Body.Text != c.text) {
			t.Errorf("%+v: got %s, %v", c, after.doc, err)
		}
		if next := after.NextRevision(time.Unix(10, 0)); next != c.next {
			t.Errorf("%+v: the next revision is %d", c, next)
		}
	}
}
