package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// The types of the objects that travel in encrypted account messages. The first three go only
// between the devices of one account.
const (
	TypeStateRequest = "meshline.account.group.state.request"
	TypeStateSync    = "meshline.account.group.state.sync"
	TypeSecretSync   = "meshline.account.group.history_secret.sync"
	TypeInvitation   = "godwit.group.invitation"
)

// StateRequest asks the account's other devices for their member keys: of one group, or of all.
type StateRequest struct {
	Group ID `json:"group_id,omitzero"`
}

// StateSync gives member keys to the account's other devices.
type StateSync struct {
	States []PrivateState `json:"states"`
}

// PrivateState is all that a device needs in order to follow a group of its account.
type PrivateState struct {
	Group ID               `json:"group_id"`
	Host  protocol.RelayID `json:"relay_id"`
	Key   protocol.Key32   `json:"member_encryption_private_key"`
	// Hint says where the host is, for networks without a registry to ask.
	Hint *protocol.RelayHint `json:"godwit_relay,omitzero"`
	// Chat is the ID under which the account knows a group that has moved, and Base is the group's.
	Chat ID    `json:"godwit_chat,omitzero"`
	Base int64 `json:"godwit_base,omitzero"`
}

// Check implements [protocol.Checker].
func (s StateSync) Check() error {
	return protocol.Require(len(s.States) > 0 && protocol.Distinct(s.States, func(p PrivateState) ID { return p.Group }),
		"states must be for distinct groups, and at least one")
}

// SecretSync gives the application secrets of past epochs to the account's other devices.
type SecretSync struct {
	Secrets []HistorySecret `json:"secrets"`
}

// HistorySecret is one entry of a [SecretSync].
type HistorySecret struct {
	Group  ID             `json:"group_id"`
	Epoch  int64          `json:"epoch"`
	Secret protocol.Key32 `json:"application_secret"`
}

// Check implements [protocol.Checker].
func (h HistorySecret) Check() error { return protocol.Require(h.Epoch >= 0, "epoch is negative") }

// Check implements [protocol.Checker].
func (s SecretSync) Check() error {
	place := func(h HistorySecret) HistorySecret { return HistorySecret{Group: h.Group, Epoch: h.Epoch} }
	return protocol.Require(len(s.Secrets) > 0 && protocol.Distinct(s.Secrets, place), "secrets must be for distinct epochs, and at least one")
}

// Invitation brings a targeted invite straight to a contact.
type Invitation struct {
	Invite Invite             `json:"invite"`
	Host   protocol.RelayHint `json:"relay"`
	Name   string             `json:"name"` // the group's
}

// Check implements [protocol.Checker].
func (i Invitation) Check() error { return protocol.CheckText("name", i.Name, protocol.MaxNameSize) }
