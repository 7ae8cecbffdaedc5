package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Observers is how the features that are built on groups learn what happens in them. They register
// before the engine starts.
//
// What runs inside a transaction is given the group as it is being changed. That is not stored yet,
// so it must neither read that group with [Get] nor change it.
type Observers struct {
	objects map[string]func(*profile.Tx, Object) error
	// unlocked lists the types that stay outside the group ratchet.
	unlocked   []string
	operations []func(*profile.Tx, Operation)
	caughtUp   []func(context.Context, Group) error
}

// Object is a message of a type that the specification does not define.
type Object struct {
	// Group may be further on than the message, if that has waited for its key.
	Group *Group
	group.Sender
	Standing
	// Name is the sender's in the group.
	Name     string
	Mine     bool
	Sequence int64
	SentAt   time.Time
	Content  protocol.Doc
}

// Standing is what held at a message's point in the chain: its sender's role, and the group's settings.
type Standing struct {
	Role     group.Role     `json:",omitzero"`
	Settings group.Settings `json:",omitzero"`
}

// Operation is a link of the chain that has just been applied. It may be from before the user joined.
type Operation struct {
	Group *Group
	group.Step
	Sequence int64
	At       time.Time
}

// Handle takes the objects of one type. An error rejects that object alone, and must come before any write.
func (o *Observers) Handle(typ string, handle func(*profile.Tx, Object) error) {
	o.objects[typ] = handle
}

// HandleUnlocked is [Observers.Handle] for objects that say nothing of what was written, and that a group needs to work.
// They stay outside the group ratchet, so they never wait for its keys.
func (o *Observers) HandleUnlocked(typ string, handle func(*profile.Tx, Object) error) {
	o.Handle(typ, handle)
	o.unlocked = append(o.unlocked, typ)
}

// OnOperation has observe called for each link of every chain.
func (o *Observers) OnOperation(observe func(*profile.Tx, Operation)) {
	o.operations = append(o.operations, observe)
}

// OnCaughtUp has work called whenever the timeline of a group that the user is in has been read to its
// end, so after every message. It may use [Groups], and may run beside itself. An error shows in the chat.
func (o *Observers) OnCaughtUp(work func(context.Context, Group) error) {
	o.caughtUp = append(o.caughtUp, work)
}

// Say queues an object for a group. purpose is how the outbox lists it; it wakes nobody. It returns the entry's ID.
func Say[T any](tx *profile.Tx, out *outbox.Outbox, id group.ID, purpose, typ string, object T) (string, error) {
	content, err := protocol.Typed(typ, object)
	if err != nil {
		return "", err
	}
	return out.Add(tx, outbox.Entry{Chat: string(id), Kind: history.Group, Purpose: purpose, Content: content, Quiet: true}), nil
}

// InParts splits items, in order, into lists that each encode to at most so many bytes, or hold a single item.
func InParts[T any](items []T, most int) (parts [][]T) {
	size := most
	for _, item := range items {
		length := len(protocol.MustEncode(item))
		size += length
		if size > most {
			parts, size = append(parts, nil), length
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], item)
	}
	return parts
}
