package link

import (
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// Invite is a link that lets its holder send a contact request.
type Invite struct {
	// Relay is the inviter's home. An invite file names none, and leaves its key zero.
	Relay  Relay
	Invite protocol.Invite
	// Name is what the inviter is called. It is not signed, and may be cut short.
	Name string
}

// String returns the link. The invite must have no fields but the specification's.
func (i Invite) String() string {
	var w writer
	hash, _ := neo.ParseAddress(i.Invite.Inviter.Address()) // valid, as it is in an invite
	w.relay(i.Relay)
	w.fixed(hash[:])
	w.id(string(i.Invite.Signer))
	w.number(i.Invite.ExpiresAt)
	w.fixed(i.Invite.Signature[:])
	w.name(i.Name)
	w.others(i.Relay.Others)
	return format(KindInvite, w)
}

// File returns the invite as the official Meshline client stores it.
func (i Invite) File() string { return string(i.Invite.JSON()) + "\n" }

// ParseInvite finds an invite link or file in text. If network is not empty, the invite must be
// for it. Its expiry is left to [CheckExpiry].
func ParseInvite(text string, network protocol.Network) (Invite, error) {
	if kind, doc := findFile(text); kind == KindInvite {
		return inviteFromFile(doc, network)
	}
	relay, r, err := open(text, KindInvite, network)
	if err != nil {
		return Invite{}, err
	}
	doc, err := protocol.Typed(protocol.TypeInvite, protocol.InviteBody{
		Inviter:   relay.Network.Account(neo.ScriptHash(r.fixed(20))),
		Signer:    protocol.DeviceID(r.id("dev_")),
		ExpiresAt: r.number(),
		Signature: protocol.Signature(r.fixed(64)),
	})
	r.check(err)
	invite := Invite{Relay: relay, Name: r.name()}
	r.check(invite.Invite.UnmarshalJSON(doc))
	err = r.others(&invite.Relay)
	return invite, err
}

func inviteFromFile(doc protocol.Doc, network protocol.Network) (Invite, error) {
	var invite Invite
	if invite.Invite.UnmarshalJSON(doc) != nil {
		return Invite{}, ErrDamagedFile
	}
	// A file gives only the chain of its network, in the account ID.
	inviter := invite.Invite.Inviter
	invite.Relay.Network = protocol.Network(inviter[:len(inviter)-len(inviter.Address())] + "…")
	for _, known := range append([]protocol.Network{network}, knownNetworks...) {
		if known != "" && known.CheckAccount(inviter) == nil {
			invite.Relay.Network = known
			break
		}
	}
	if network != "" && invite.Relay.Network != network {
		return Invite{}, &NetworkError{invite.Relay.Network, network}
	}
	return invite, nil
}
