package link

import (
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// Group is a link that lets its holder apply to a group.
type Group struct {
	// Relay says how to reach the host. An invite file does not, and leaves its key zero.
	Relay  Relay
	Host   protocol.RelayID
	Invite group.Invite
	// Name is what the group is called. It is not signed, and may be cut short.
	Name string
	// Welcome is nil if the link only lets its holder apply, as an invite file does.
	Welcome *Welcome
}

// String returns the link. Of the invite it keeps the specification's fields, which are all that an applicant needs.
func (g Group) String() string {
	var w writer
	w.relay(g.Relay)
	w.id(string(g.Invite.Group))
	w.id(string(g.Invite.ID))
	for _, account := range []protocol.AccountID{g.Invite.Inviter, g.Invite.Invitee} {
		if hash, err := neo.ParseAddress(account.Address()); err == nil {
			w.bytes(hash[:])
		} else {
			w.bytes(nil) // there is no invitee
		}
	}
	w.number(g.Invite.Limit())
	w.number(g.Invite.CreatedAt)
	w.number(g.Invite.ExpiresAt)
	w.fixed(g.Invite.Signature[:])
	w.name(g.Name)
	w.others(g.Relay.Others)
	if g.Welcome != nil {
		w.welcome(*g.Welcome, g.Relay.Key)
	}
	return format(KindGroup, w)
}

type groupFile struct {
	Host   protocol.RelayID `json:"relayId"`
	Invite group.Invite     `json:"document"`
}

// File returns the invite as the official Meshline client stores it.
func (g Group) File() string { return string(protocol.MustEncode(groupFile{g.Host, g.Invite})) + "\n" }

// ParseGroup finds a group's invite link or file in text. If network is not empty, the invite must
// be for it. Its expiry is left to [CheckExpiry].
func ParseGroup(text string, network protocol.Network) (Group, error) {
	if kind, doc := findFile(text); kind == KindGroup {
		return groupFromFile(doc, network)
	}
	relay, r, err := open(text, KindGroup, network)
	if err != nil {
		return Group{}, err
	}
	account := func() protocol.AccountID {
		if hash := r.bytes(); len(hash) == len(neo.ScriptHash{}) {
			return relay.Network.Account(neo.ScriptHash(hash))
		}
		return ""
	}
	body := group.InviteBody{Group: group.ID(r.id("grp_")), ID: group.InviteID(r.id("inv_")), Inviter: account(), Invitee: account()}
	if limit := r.number(); limit > 0 && body.Invitee == "" {
		body.MaxUses = &limit
	}
	body.CreatedAt, body.ExpiresAt, body.Signature = r.number(), r.number(), protocol.Signature(r.fixed(64))
	g := Group{Relay: relay, Host: relay.Key.RelayID(), Name: r.name()}
	doc, err := protocol.Typed(group.TypeInvite, body)
	r.check(err)
	r.check(g.Invite.UnmarshalJSON(doc))
	if err := r.others(&g.Relay); err != nil {
		return g, err
	}
	g.Welcome = r.welcome(g.Relay)
	return g, r.err
}

func groupFromFile(doc protocol.Doc, network protocol.Network) (Group, error) {
	var file groupFile
	if protocol.Decode(doc, &file) != nil {
		return Group{}, ErrDamaged
	}
	g := Group{Host: file.Host, Invite: file.Invite}
	var err error
	g.Relay.Network, err = fileNetwork(file.Invite.Inviter, network)
	return g, err
}

// fileNetwork finds the network of an invite file, which gives only the chain, in an account ID.
func fileNetwork(account protocol.AccountID, want protocol.Network) (protocol.Network, error) {
	got := protocol.Network(account[:len(account)-len(account.Address())] + "…")
	for _, known := range append([]protocol.Network{want}, knownNetworks...) {
		if known != "" && known.CheckAccount(account) == nil {
			got = known
			break
		}
	}
	if want != "" && got != want {
		return "", &NetworkError{got, want}
	}
	return got, nil
}
