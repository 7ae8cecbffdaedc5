package groups_test

import (
	"slices"
	"testing"

	"github.com/godwit-im/godwit/protocol/group"
)

func TestOnlyAChatMessageIsMarkedNotify(t *testing.T) {
	host, members := crew(t)
	owner := members[0]
	said := owner.say("hello")
	owner.Must(owner.SetGroupNickname(t.Context(), owner.group, "Skipper"))
	owner.Must(refusal(owner.React(t.Context(), said, "👍", true)))
	owner.Must(refusal(owner.Edit(t.Context(), said, "ahoy")))
	owner.say("again")
	var marks []bool
	asOperator(t, host, owner.group, func(h hostStore) {
		for _, e := range h.events() {
			if m := new(group.Envelope); m.UnmarshalJSON(e.Payload) == nil {
				marks = append(marks, m.Notify)
			}
		}
	})
	if want := []bool{true, false, false, false, true}; !slices.Equal(marks, want) {
		t.Errorf("notify is %v, want %v", marks, want)
	}
}
