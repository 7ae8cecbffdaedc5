package client

import (
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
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

// Blocked lists the people who are blocked, contacts or not.
func (c *Client) Blocked(ctx context.Context) ([]Contact, error) {
	return call(ctx, c, contactsOp, true)
}

// FindPerson returns the account that a user means by name, among contacts, contact requests and
// blocked people. It matches as [Client.FindChat] does.
func (c *Client) FindPerson(ctx context.Context, name string) (string, error) {
	return call(ctx, c, findPersonOp, name)
}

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

type addParams struct{ ID, Invite, Note string }

// SetAlias names a contact for this account alone. An empty alias removes it.
func (c *Client) SetAlias(ctx context.Context, account, alias string) error {
	if err := checkText("the alias", alias); err != nil {
		return err
	}
	return do(ctx, c, aliasOp, aliasParams{account, alias})
}

type aliasParams struct{ Account, Alias string }

// RemoveContact ends a contact or withdraws a request. The history stays. They are shown nothing,
// but what they write from then on fails.
func (c *Client) RemoveContact(ctx context.Context, account string) error {
	return do(ctx, c, removeOp, account)
}

// Block drops all that an account sends from now on, requests included, at the home relay if that
// can. They are not told. In groups and channels their messages become [Message.Blocked].
func (c *Client) Block(ctx context.Context, account string) error {
	return do(ctx, c, blockOp, flagParams{account, true})
}

// SyncBlocks returns once the home relay has heard of every block and unblock. A client that is
// online sees to that by itself; call it before closing one that may not have been.
func (c *Client) SyncBlocks(ctx context.Context) error { return do(ctx, c, syncBlocksOp, none{}) }

// Unblock undoes [Client.Block].
func (c *Client) Unblock(ctx context.Context, account string) error {
	return do(ctx, c, blockOp, flagParams{account, false})
}

// SafetyNumber returns the 60 digits, in groups of five, that the user and a contact both see
// exactly if nobody has swapped one's account for another.
func (c *Client) SafetyNumber(ctx context.Context, account string) (string, error) {
	return call(ctx, c, safetyNumberOp, account)
}

// SetVerified records whether the user has compared the safety number.
func (c *Client) SetVerified(ctx context.Context, account string, verified bool) error {
	return do(ctx, c, verifyOp, flagParams{account, verified})
}

type flagParams struct {
	Account string
	On      bool
}
