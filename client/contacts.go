package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Contact is a person whom the user has accepted, or blocked.
type Contact struct {
	Account string
	// Name is the alias, or else the name first seen.
	Name  string
	Alias string
	// Verified is set once the user has compared safety numbers with the contact.
	Verified bool
	Blocked  bool
	// Tag tells the person from others whose names look the same. It is empty if there are none.
	Tag string
}

// Contacts lists the contacts by name, without those who are blocked.
func (c *Client) Contacts(ctx context.Context) ([]Contact, error) {
	return call(ctx, c, contactsOp, false)
}

var contactsOp = define("contacts", func(o *owner, _ context.Context, blocked bool) ([]Contact, error) {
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
})

// Blocked lists the people who are blocked, contacts or not.
func (c *Client) Blocked(ctx context.Context) ([]Contact, error) {
	return call(ctx, c, contactsOp, true)
}

// FindPerson returns the account that a user means by name, among contacts, contact requests and
// blocked people. It matches as [Client.FindChat] does.
func (c *Client) FindPerson(ctx context.Context, name string) (string, error) {
	return call(ctx, c, findPersonOp, name)
}

var findPersonOp = define("contact.find", func(o *owner, _ context.Context, name string) (string, error) {
	if id, err := o.accountID(strings.TrimSpace(name)); err == nil {
		return string(id), nil
	}
	people, err := profile.Read(o.Store, contacts.All)
	if err != nil {
		return "", err
	}
	var candidates []candidate
	for _, p := range people {
		if p.Relation != contacts.Stranger && !p.Hidden() || p.Blocked {
			candidates = append(candidates, candidate{string(p.Account), p.Alias, p.FirstName})
		}
	}
	return choose("contact or request", name, candidates)
})

// InviteOptions shapes an invite.
type InviteOptions struct {
	// Expires is how long it works; 0 means 7 days.
	Expires time.Duration
	// Admit also lets one newcomer open an account on the user's relay. It needs the network.
	Admit bool
}

// Invite is something to hand to a person, so that they can send a contact request.
type Invite struct {
	Link string
	// File is the same invite as the official Meshline client stores it.
	File      string
	ExpiresAt time.Time
	// Reach says who can reach the relay in the link.
	Reach Reach
}

// Invite makes an invite. Any number of people can use it until it expires.
func (c *Client) Invite(ctx context.Context, options InviteOptions) (Invite, error) {
	return call(ctx, c, inviteOp, inviteParams{int64(options.Expires), options.Admit})
}

var inviteOp = define("invite", func(o *owner, ctx context.Context, p inviteParams) (Invite, error) {
	if err := o.Own.AwaitAddresses(ctx); err != nil {
		return Invite{}, err
	}
	if p.Admit {
		o.GoOnline()
	}
	invite, err := contacts.NewInvite(ctx, o.Self, time.Duration(p.Expires), p.Admit)
	if err != nil {
		return Invite{}, err
	}
	return Invite{invite.String(), invite.File(), time.Unix(invite.Invite.ExpiresAt, 0), reachOf(invite.Relay.RelayHint)}, nil
})

type inviteParams struct {
	Expires int64 // nanoseconds
	Admit   bool
}

// Added is the outcome of adding or accepting someone.
type Added struct {
	Account, Name string
	// Contact is set if both are contacts now, as far as is known; otherwise the request waits for their answer.
	Contact bool
	// Unanswered is set if a contact has been asked again, and has yet to say that the user is theirs.
	Unanswered bool
	// Sent is the ID of the request or answer in the outbox, for [Client.Wait]. It is empty if
	// there is nothing to send.
	Sent string
}

// AddContact queues a contact request, with an optional note. invite is a link, an invite file's
// text, or the ID of an account that anyone may write to. Adding someone whose request is waiting
// accepts it, and a contact is asked again, which their client answers by itself if the user is still
// theirs. A chat appears at once, and what is written there goes out when they accept.
func (c *Client) AddContact(ctx context.Context, invite, note string) (Added, error) {
	if err := checkText("the note", note); err != nil {
		return Added{}, err
	}
	return call(ctx, c, addContactOp, addParams{history.NewID(), strings.ToValidUTF8(invite, ""), note})
}

var addContactOp = define("contact.add", func(o *owner, _ context.Context, p addParams) (Added, error) {
	lead, err := o.Contacts.Book.ParseLead(p.Invite)
	if err == nil {
		err = connect.NeedsTor(o.Dialer.Way, p.Invite, o.State().Home)
	}
	if err != nil {
		return Added{}, err
	}
	return core.Write(o.Store, func(tx *profile.Tx) (Added, error) {
		return added(o.Contacts.Book.Add(tx, lead, strings.TrimSpace(cleanText(p.Note)), p.ID))
	})
})

type addParams struct{ ID, Invite, Note string }

// SetAlias names a contact for this account alone. An empty alias removes it.
func (c *Client) SetAlias(ctx context.Context, account, alias string) error {
	if err := checkText("the alias", alias); err != nil {
		return err
	}
	return do(ctx, c, aliasOp, aliasParams{account, alias})
}

var aliasOp = defineDo("contact.alias", func(o *owner, _ context.Context, p aliasParams) error {
	alias, err := cleanName("the alias", p.Alias)
	if err != nil {
		return err
	}
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.Contacts.Book.SetAlias(tx, id, alias) })
})

type aliasParams struct{ Account, Alias string }

// RemoveContact ends a contact or withdraws a request. The history stays. They are shown nothing,
// but what they write from then on fails.
func (c *Client) RemoveContact(ctx context.Context, account string) error {
	return do(ctx, c, removeOp, account)
}

var removeOp = defineDo("contact.remove", func(o *owner, _ context.Context, account string) error {
	return o.editPerson(account, func(tx *profile.Tx, id protocol.AccountID) error {
		o.Contacts.Book.Remove(tx, id)
		return nil
	})
})

// Block drops all that an account sends from now on, requests included, at the home relay if that
// can. They are not told. In groups and channels their messages become [Message.Blocked].
func (c *Client) Block(ctx context.Context, account string) error {
	return do(ctx, c, blockOp, flagParams{account, true})
}

var blockOp = defineDo("contact.block", func(o *owner, _ context.Context, p flagParams) error {
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.Settings.SetBlocked(tx, id, p.On) })
})

// SyncBlocks returns once the home relay has heard of every block and unblock. A client that is
// online sees to that by itself; call it before closing one that may not have been.
func (c *Client) SyncBlocks(ctx context.Context) error { return do(ctx, c, syncBlocksOp, none{}) }

var syncBlocksOp = defineDo("contact.sync_blocks", func(o *owner, ctx context.Context, _ none) error { return o.Contacts.Blocks.Tell(ctx) })

// Unblock undoes [Client.Block].
func (c *Client) Unblock(ctx context.Context, account string) error {
	return do(ctx, c, blockOp, flagParams{account, false})
}

// SafetyNumber returns the 60 digits, in groups of five, that the user and a contact both see
// exactly if nobody has swapped one's account for another.
func (c *Client) SafetyNumber(ctx context.Context, account string) (string, error) {
	return call(ctx, c, safetyNumberOp, account)
}

var safetyNumberOp = define("contact.number", func(o *owner, _ context.Context, account string) (string, error) {
	id, err := o.accountID(account)
	return contacts.SafetyNumber(o.Account, id), err
})

// SetVerified records whether the user has compared the safety number.
func (c *Client) SetVerified(ctx context.Context, account string, verified bool) error {
	return do(ctx, c, verifyOp, flagParams{account, verified})
}

var verifyOp = defineDo("contact.verify", func(o *owner, _ context.Context, p flagParams) error {
	return o.editPerson(p.Account, func(tx *profile.Tx, id protocol.AccountID) error { return o.Settings.SetVerified(tx, id, p.On) })
})

type flagParams struct {
	Account string
	On      bool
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

func added(p contacts.Person, sent string, err error) (Added, error) {
	return Added{string(p.Account), p.Name(), p.Agreed(), p.Agreed() && p.AskedAgain && !p.Unconfirmed, sent}, err
}
