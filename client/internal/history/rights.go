package history

import (
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol/group"
)

// Rights is what somebody may do in a group. In any other chat it is zero.
type Rights struct {
	Role group.Role `json:",omitzero"`
	// Listener is set for an ordinary member where only administrators post.
	Listener bool `json:",omitzero"`
}

// ErrAdminsPost refuses what a listener writes.
var ErrAdminsPost = fault.New(fault.NotAllowed, "only administrators post in this group").Try("you can react to their messages")

// CheckPost refuses a listener.
func (r Rights) CheckPost() error {
	if r.Listener {
		return ErrAdminsPost
	}
	return nil
}
