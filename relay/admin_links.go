package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	commandLinks      = "links"
	commandMakeLink   = "make link"
	commandLimitLink  = "limit link"
	commandRevokeLink = "revoke link"

	// MainLink is the ID of the link that [Relay.Link] gives. It has no limits,
	// and revoking it puts a new one in its place.
	MainLink = accounts.MainLinkID
)

// LinkLimits end a registration link. The zero value of each is no limit.
type LinkLimits struct {
	// Uses counts the accounts that it admits, those already admitted included.
	Uses    int
	Expires time.Time
}

// RegistrationLink lets its holder open an account while registration is by link.
type RegistrationLink struct {
	// Link is empty unless the operator made it: of a user's invite the relay keeps only a hash.
	ID, Link, Label string
	LinkLimits
	// Used is not counted for the main link.
	Used int
	// Spent says that a limit has been reached.
	Spent bool
	// Inviter is the user whose invite it is, and InviterName that account's own text.
	Inviter     protocol.AccountID `json:",omitzero"`
	InviterName string
	// Newcomer has shown a link and not moved in yet. The place is that account's alone, and ID is its address.
	Newcomer protocol.AccountID `json:",omitzero"`
}

// The kinds of link, in the order in which they are listed.
const (
	operatorsLinks = iota
	usersInvites
	newcomersPlaces
	linkKinds
)

type linkQuery struct {
	Kind  int
	After []byte
}

type linkPage struct {
	Links []RegistrationLink
	// Last is empty after the last page of a kind.
	Last []byte
}

// ListLinks returns every way into the relay in dir: the main link, those made by [MakeLink], oldest
// first, users' invites that admit someone, and the places of newcomers who have not moved in yet.
func ListLinks(ctx context.Context, dir string) (list []RegistrationLink, _ error) {
	for q := (linkQuery{}); q.Kind < linkKinds; {
		page, err := command(ctx, dir, commandLinks, q, folder.links)
		if err != nil {
			return nil, err
		}
		list, q.After = append(list, page.Links...), page.Last
		if len(page.Last) == 0 {
			q.Kind++
		}
	}
	return list, nil
}

func (f folder) linkWith(token []byte) string {
	f.identity.Token = token
	return f.identity.link(f.key, append([]string{f.identity.Endpoint}, f.identity.Others...)...)
}

func (f folder) describe(l accounts.Link) RegistrationLink {
	return RegistrationLink{
		ID: accounts.LinkID(l.Token), Link: f.linkWith(l.Token), Label: l.Label,
		LinkLimits: LinkLimits{l.MaxUses, l.Expires}, Used: l.Used, Spent: !l.Admits(f.now()),
	}
}

func (f folder) links(ctx context.Context, q linkQuery) (linkPage, error) {
	return core.View(ctx, f.store, func(r relaystore.Reader) (page linkPage, err error) {
		read := accounts.Newcomers
		switch q.Kind {
		case operatorsLinks:
			page.Links, err = f.ownLinks(r)
			return page, err
		case usersInvites:
			read = accounts.Invites
		}
		entries, last, err := read(r, relaystore.Keys{After: string(q.After), Limit: AdminPage})
		for _, e := range entries {
			name, problem := accounts.Nickname(r, e.Giver)
			page.Links = append(page.Links, RegistrationLink{ID: e.ID, LinkLimits: LinkLimits{e.Uses, e.Expires}, Used: e.Used, Inviter: e.Giver, InviterName: name, Newcomer: e.Newcomer})
			err = errors.Join(err, problem)
		}
		page.Last = []byte(last)
		return page, err
	})
}

func (f folder) ownLinks(r relaystore.Reader) ([]RegistrationLink, error) {
	main, err1 := accounts.MainToken(r, f.identity.Token)
	made, err2 := accounts.Links(r)
	slices.SortFunc(made, func(a, b relaystore.Keyed[accounts.Link]) int { return a.Value.Made.Compare(b.Value.Made) })
	list := []RegistrationLink{{ID: MainLink, Link: f.linkWith(main)}}
	for _, l := range made {
		list = append(list, f.describe(l.Value))
	}
	return list, errors.Join(err1, err2)
}

// linkChange has its token chosen by the caller, so that it may run twice.
type linkChange struct {
	ID, Label string
	Token     protocol.Bytes
	LinkLimits
}

// MakeLink makes a registration link. The label is the operator's own note.
func MakeLink(ctx context.Context, dir, label string, limits LinkLimits) (RegistrationLink, error) {
	change := linkChange{Label: strings.TrimSpace(label), Token: protocol.Random(accounts.TokenSize), LinkLimits: limits}
	if len(change.Label) > protocol.MaxNameSize || !utf8.ValidString(label) {
		return RegistrationLink{}, badOption("a label is text of at most %d bytes", protocol.MaxNameSize)
	}
	return command(ctx, dir, commandMakeLink, change, folder.makeLink)
}

func (f folder) makeLink(ctx context.Context, c linkChange) (RegistrationLink, error) {
	if f.identity.Registration != protocol.RegistrationLink {
		return RegistrationLink{}, badOption("registration is %s, so a link would change nothing", f.identity.Registration)
	}
	c.ID = accounts.LinkID(c.Token)
	return f.setLimits(ctx, c, &accounts.Link{Token: c.Token, Label: c.Label, Made: f.now()})
}

// LimitLink replaces the limits of a link.
func LimitLink(ctx context.Context, dir, id string, limits LinkLimits) (RegistrationLink, error) {
	return command(ctx, dir, commandLimitLink, linkChange{ID: linkID(id), LinkLimits: limits}, folder.limitLink)
}

func linkID(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func (f folder) limitLink(ctx context.Context, c linkChange) (RegistrationLink, error) {
	if c.ID == MainLink {
		return RegistrationLink{}, badOption("the main link has no limits; revoke it, and make one that has")
	}
	return f.setLimits(ctx, c, nil)
}

// setLimits changes a stored link, or else stores fresh if that is given.
func (f folder) setLimits(ctx context.Context, c linkChange, fresh *accounts.Link) (result RegistrationLink, _ error) {
	if c.Uses < 0 || !c.Expires.IsZero() && !c.Expires.After(f.now()) {
		return result, badOption("a link's uses cannot be negative, nor its expiry in the past")
	}
	err := accounts.ChangeLink(ctx, f.store, c.ID, func(l *accounts.Link) (*accounts.Link, error) {
		l = cmp.Or(l, fresh)
		if l == nil {
			return nil, badOption("the relay has no link %.40q that its operator made; any other can only be revoked", c.ID)
		}
		l.MaxUses, l.Expires = c.Uses, c.Expires
		result = f.describe(*l)
		return l, nil
	})
	return result, err
}

// RevokeLink ends anything that [ListLinks] lists. Accounts that have moved in with it stay.
func RevokeLink(ctx context.Context, dir, id string) error {
	_, err := command(ctx, dir, commandRevokeLink, linkChange{ID: strings.TrimSpace(id), Token: protocol.Random(accounts.TokenSize)}, folder.revokeLink)
	return err
}

func (f folder) revokeLink(ctx context.Context, c linkChange) (none protocol.None, err error) {
	var found bool
	switch newcomer, notAnAccount := protocol.ParseAccountID(f.accountID(c.ID)); {
	case linkID(c.ID) == MainLink:
		return none, accounts.ReplaceMainToken(ctx, f.store, c.Token)
	case notAnAccount == nil:
		found, err = accounts.RevokeAdmission(ctx, f.store, newcomer)
	default:
		found, err = accounts.RevokeLink(ctx, f.store, linkID(c.ID))
	}
	if err == nil && !found {
		err = badOption("the relay has no link %.40q", c.ID)
	}
	return none, err
}
