package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	contactsOp     = define("contacts", (*owner).contacts)
	findPersonOp   = define("contact.find", (*owner).findPerson)
	inviteOp       = define("invite", (*owner).invite)
	addContactOp   = define("contact.add", (*owner).addContact)
	aliasOp        = defineDo("contact.alias", (*owner).setAlias)
	removeOp       = defineDo("contact.remove", (*owner).removeContact)
	syncBlocksOp   = defineDo("contact.sync_blocks", func(o *owner, ctx context.Context, _ none) error { return o.Contacts.TellBlocks(ctx) })
	blockOp        = defineDo("contact.block", (*owner).setBlocked)
	verifyOp       = defineDo("contact.verify", (*owner).setVerified)
	safetyNumberOp = define("contact.number", (*owner).safetyNumber)
)

func (o *owner) contacts(_ context.Context, blocked bool) ([]Contact, error) {
	list, err := profile.Read(o.Store, func(tx *profile.Tx) (list []Contact) {
		for _, p := range contacts.All(tx) {
			if p.Blocked == blocked && (blocked || p.Relation == contacts.Active) {
				list = append(list, Contact{string(p.Account), p.Name(), p.Alias, p.Verified, p.Blocked, contacts.Tag(tx, p.Account)})
			}
		}
		return list
	})
	slices.SortFunc(list, func(a, b Contact) int {
		return cmp.Or(cmp.Compare(history.Fold(a.Name), history.Fold(b.Name)), cmp.Compare(a.Account, b.Account))
	})
	return list, err
}

func (o *owner) findPerson(_ context.Context, name string) (string, error) {
	if id, err := o.accountID(strings.TrimSpace(name)); err == nil {
		return string(id), nil
	}
	people, err := profile.Read(o.Store, contacts.All)
	if err != nil {
		return "", err
	}
	var candidates []candidate
	for _, p := range people {
		if p.Relation != contacts.Stranger || p.Blocked {
			candidates = append(candidates, candidate{string(p.Account), p.Alias, p.FirstName})
		}
	}
	return choose("contact or request", name, candidates)
}

func (o *owner) accountID(text string) (protocol.AccountID, error) {
	id, err := protocol.ParseAccountID(text)
	if err != nil || o.Network.CheckAccount(id) != nil {
		return "", &Error{Code: CodeBadInput, Message: "that is not the ID of an account on " + o.Network.Name()}
	}
	return id, nil
}

// editPerson runs a change to one person.
func (o *owner) editPerson(text string, edit func(*profile.Tx, protocol.AccountID) error) error {
	id, err := o.accountID(text)
	if err != nil {
		return err
	}
	return o.Store.Update(func(tx *profile.Tx) error { return edit(tx, id) })
}

const (
	defaultInviteLife = 7 * 24 * time.Hour
	maxInviteLife     = 365 * 24 * time.Hour
)

func (o *owner) invite(ctx context.Context, p inviteParams) (Invite, error) {
	life := cmp.Or(time.Duration(p.Expires), defaultInviteLife)
	if life < time.Second || life > maxInviteLife {
		return Invite{}, &Error{Code: CodeBadInput, Message: "an invite lasts from one second to 365 days"}
	}
	if err := o.Settle(ctx); err != nil {
		return Invite{}, err
	}
	s, expires := o.Standing(), o.Now().Add(life).Truncate(time.Second)
	if s.Home.ID == "" {
		return Invite{}, account.ErrNotEstablished
	}
	signed, err := protocol.NewInvite(o.Network, o.Device, o.Account, expires)
	if err != nil {
		return Invite{}, err
	}
	invite := link.Invite{Relay: link.Relay{Network: o.Network, RelayHint: s.Home.Hint()}, Invite: signed, Name: s.Name}
	if p.Admit {
		if invite.Relay.Token, err = o.newcomerToken(ctx, expires); err != nil {
			return Invite{}, err
		}
	}
	if s.Home.Embedded && expires.After(s.InvitesUntil) {
		err = o.Update(func(s *account.Standing) { s.InvitesUntil = expires })
	}
	return Invite{invite.String(), invite.File(), expires, reachOf(s.Home.Hint())}, err
}

func (o *owner) newcomerToken(ctx context.Context, expires time.Time) ([]byte, error) {
	o.GoOnline()
	conn, err := o.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(protocol.CapAdmission) {
		return nil, err
	}
	result, err := session.Call[protocol.AdmitParams](ctx, conn, protocol.AccountInvite, protocol.TokenParams{ExpiresAt: expires.Unix()})
	return result.Token, err
}

func added(p contacts.Person, sent string, err error) (Added, error) {
	return Added{string(p.Account), p.Name(), p.Agreed(), p.Agreed() && p.AskedAgain && !p.Unconfirmed, sent}, err
}

func (o *owner) addContact(_ context.Context, p addParams) (Added, error) {
	lead, err := o.Contacts.ParseLead(p.Invite)
	if err == nil {
		err = needsTor(o.Dialer.Way, p.Invite, o.Standing().Home)
	}
	if err != nil {
		return Added{}, err
	}
	return write(o, func(tx *profile.Tx) (Added, error) {
		return added(o.Contacts.Add(tx, lead, strings.TrimSpace(cleanText(p.Note)), p.ID))
	})
}

func (o *owner) setAlias(_ context.Context, p aliasParams) error {
	alias, err := cleanName("the alias", p.Alias)
	if err != nil {
		return err
	}
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.Contacts.SetAlias(tx, id, alias) })
}

func (o *owner) removeContact(_ context.Context, account string) error {
	return o.editPerson(account, func(tx *profile.Tx, id protocol.AccountID) error {
		o.Contacts.Remove(tx, id)
		return nil
	})
}

func (o *owner) setBlocked(_ context.Context, p flagParams) error {
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.SetBlocked(tx, id, p.On) })
}

func (o *owner) setVerified(_ context.Context, p flagParams) error {
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.SetVerified(tx, id, p.On) })
}

func (o *owner) safetyNumber(_ context.Context, account string) (string, error) {
	id, err := o.accountID(account)
	return contacts.SafetyNumber(o.Account, id), err
}
