package members

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Start makes sure that the user has a chat that can be written in with the member whom find names.
// It reads the groups first if they may be behind, or if what is stored does not do.
func (m *Members) Start(ctx context.Context, find func(*profile.Tx) (protocol.AccountID, error)) (account protocol.AccountID, refusal error) {
	try := func(last bool) error {
		err := m.Store.Update(func(tx *profile.Tx) error {
			account, refusal = find(tx)
			if refusal == nil {
				refusal = m.start(tx, account, last)
			}
			return nil // a request for cards outlasts the refusal
		})
		return cmp.Or(err, refusal)
	}
	if m.net.Online() && try(false) == nil {
		return account, nil
	}
	hosts, err := profile.Read(m.Store, m.groups.Hosts)
	if err != nil {
		return "", err
	}
	if len(hosts) > 0 { // which counts a group whose approval has yet to be read
		m.net.GoOnline()
		timed, cancel := context.WithTimeout(ctx, hostPatience)
		defer cancel()
		_ = m.groups.Sync(timed) // the recipient checks as well
	}
	err = cmp.Or(ctx.Err(), try(true))
	return account, err
}

// start asks a member through a group in which they have a card. If last, it asks for cards that are missing.
func (m *Members) start(tx *profile.Tx, account protocol.AccountID, last bool) error {
	p := contacts.Get(tx, account)
	switch {
	case account == m.Account, p.MayWrite() && (!p.Ended || p.AskedAgain):
		return nil
	case p.Blocked:
		return fault.New(fault.NotAllowed, "you have blocked %s", p.Name()).Try("unblock them first")
	case p.Relation == contacts.Asking && p.Via.Claimed == 0:
		if _, _, err := m.people.Book.Accept(tx, account); err == nil {
			return nil
		}
	}
	var lacking []groups.Group
	var name string
	for _, g := range joined(tx) {
		if !belongs(g, account) {
			continue
		}
		name = contacts.NameOf(tx, account, g.Known[account])
		k, known := cardOf(tx, g.ID, account)
		if invite, ok := k.Card.open(m.Now()); ok {
			invite.Name = m.nameFor(tx, g, account)
			lead := contacts.Lead{Account: account, Invite: invite, Via: contacts.Via{Group: string(g.WireID()), Team: g.Chain.Settings.Team}}
			_, _, err := m.people.Book.Add(tx, lead, "", history.NewID())
			return err
		}
		if !known || !k.Card.closed() {
			lacking = append(lacking, g)
		}
	}
	const invite = "ask them for an invite, or send them yours"
	switch {
	case name == "":
		return fault.New(fault.NotAllowed, "you are not in a group with %s", p.Name()).Try(invite)
	case len(lacking) == 0:
		return fault.New(fault.NotAllowed, "%s %s", name, takesNoRequests).Try(invite)
	case last:
		if err := m.askForCards(tx, lacking[0].ID); err != nil {
			return err
		}
	}
	return fault.New(fault.NotAllowed, "%s cannot be written to through %s: they use another client or an older Godwit, or have not been online lately", name, lacking[0].Name()).
		Try("try again once they and an administrator have been online; or " + invite)
}
