package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// opening is the request that brings the user into a group. It is stored, with its member key,
// before it is sent, and sent again only if the timeline shows that it has had no effect.
type opening struct {
	Method protocol.Method
	Params protocol.Doc
}

// Create makes a group on a host. The nonce, name and
// description of settings are set; a zero capacity or policy stands for the default.
func (m *Groups) Create(ctx context.Context, host session.Target, settings group.Create) (Group, error) {
	self := m.Self
	settings.Policy = cmp.Or(settings.Policy, group.PolicyAdmins)
	asked := group.Update{Name: &settings.Name, Description: &settings.Description, Capacity: new(cmp.Or(settings.Capacity, 1))}
	if err := protocol.First(asked.Check(), checkPolicy(settings.Policy)); err != nil {
		return Group{}, broken(err)
	}
	conn, err := m.connectNow(ctx, host)
	if err != nil {
		return Group{}, err
	}
	settings.Capacity = cmp.Or(settings.Capacity, conn.Info.Limits.MaxGroupMembers)
	if err := checkCapacity(conn, settings.Capacity); err != nil {
		return Group{}, err
	}
	id, private, secret := group.DeriveID(self.Network, self.Account, host.ID, settings.Nonce), group.NewSecret(), group.NewSecret()
	settings.Owner, settings.Commitment = m.enrolment(private), group.Commit(self.Network, id, secret)
	settings.Ratcheted = m.Keeper.VouchForOwner()
	var params group.CreateParams
	params.Create, err = (group.State{ID: id}).Sign(self.Network, self.Device, settings)
	if err != nil {
		return Group{}, broken(err)
	}
	owner := group.ClientBox{Group: id, Account: self.Account, Key: settings.Owner.Key, Commitment: settings.Commitment}
	params.Box, err = owner.Seal(self.Network, rand.Reader, secret)
	if err != nil {
		return Group{}, err
	}
	var g Group
	err = m.inTurn(ctx, id, conn, func(v *visit) error {
		g, err = m.get(id)
		if fault.CodeOf(err) == fault.NotFound {
			err = v.enter(ctx, settings.Name, private, ticket{}, opening{group.MethodCreate, protocol.MustEncode(params)})
		}
		if err == nil {
			g, err = v.readToEnd(ctx)
			err = unfinished(err, "the group has been created, but could not be read back yet")
		}
		return err
	})
	return g, explain(err)
}

func checkPolicy(p group.Policy) error {
	if new(group.Policy).UnmarshalText([]byte(p)) != nil {
		return protocol.Errorf(protocol.BadRequest, "the invite policy must be %s, %s or %s", group.PolicyAdmins, group.PolicyTargeted, group.PolicyShareable)
	}
	return nil
}

func checkCapacity(conn *session.Conn, capacity int64) error {
	if most := conn.Info.Limits.MaxGroupMembers; capacity > most {
		return fault.New(fault.BadInput, "a group on that host has at most %d members", most)
	}
	return nil
}

func (m *Groups) enrolment(private protocol.Key32) group.Enrolment {
	return group.Enrolment{Account: m.Account, Key: group.PublicKey(private), Naming: group.Named(m.State().Name)}
}

// unfinished turns a failure that will be tried again into the error that says so.
func unfinished(err error, what string) error {
	if err == nil || session.Lasting(err) || fault.CodeOf(err) == fault.Refused {
		return err
	}
	why := session.Explain(explain(err))
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		why = "the host has not answered in time"
	}
	return fault.New(fault.Unfinished, "%s: %s", what, why).Try("do not repeat it; it goes on whenever Godwit is online")
}

// Join applies to the group in an invite link or file.
func (m *Groups) Join(ctx context.Context, text string) (Group, error) {
	invite, err := link.ParseGroup(text, m.Network)
	if err != nil {
		return Group{}, err
	}
	host, t := ticketOf(invite)
	return m.join(ctx, host, t)
}

func (m *Groups) join(ctx context.Context, host session.Target, t ticket) (g Group, err error) {
	invite := t.Invite
	id, _ := profile.Read(m.Store, func(tx *profile.Tx) group.ID { return ChatOf(tx, invite.Group) }) // a failure shows below
	g, _ = m.get(id)
	if g.ID != "" && g.WireID() != invite.Group {
		return g, fault.New(fault.Refused, "this group has moved since the invite was made").Try(newInvite)
	}
	if g.ID != "" && g.Host.ID != host.ID {
		return g, fault.New(fault.BadLink, "this invite names another host than the group's own")
	}
	if err := link.CheckExpiry(invite.ExpiresAt, m.Now()); err != nil {
		return g, err
	}
	if invite.Invitee != "" && invite.Invitee != m.Account {
		return g, fault.New(fault.Refused, "this invite is for another account").Try(newInvite)
	}
	conn, err := m.connectNow(ctx, host)
	if err != nil {
		return g, err
	}
	err = m.inTurn(ctx, id, conn, func(v *visit) error {
		// What is stored may be out of date: the user may have been removed, or turned down.
		g, err = m.edit(v.id, func(u *update) { u.Host = conn.Target() })
		if err == nil {
			g, err = v.readToEnd(ctx)
			if err != nil || g.Shown() == Joined {
				return err
			}
		}
		err = v.apply(ctx, t)
		if err == nil {
			g, err = v.readToEnd(ctx)
			err = unfinished(err, "your request has been sent, but its state could not be read")
		}
		// An account that was recovered from its phrase is a member still, without its key.
		if err == nil && g.KeyMissing {
			g, err = v.recoverKey(ctx, g)
		}
		return err
	})
	return g, explain(err)
}

func (v *visit) apply(ctx context.Context, t ticket) error {
	invite := t.Invite
	summary, err := session.Call[group.Summary](ctx, v.conn, group.MethodResolve, group.ResolveParams{Group: v.wire, Invite: invite.ID})
	switch code := protocol.CodeOf(err); {
	case code == protocol.NotFound:
		return fault.New(fault.Refused, "the host no longer has this group; it may have been closed")
	case code == protocol.Forbidden && protocol.ReasonOf(err) == "":
		return fault.New(fault.Refused, "the host refuses this invite: it is revoked or used up, or you are banned").Try(newInvite)
	case err != nil:
		return err
	case summary.Status == group.StatusClosed:
		return refusal(group.ReasonClosed)
	case summary.Count >= summary.Capacity && !v.isInside(ctx):
		return refusal(group.ReasonFull)
	}
	private := group.NewSecret()
	if g, _ := v.get(v.id); g.Membership == Pending && len(g.Keys) > 0 { // the same application again changes nothing
		private = g.Keys[len(g.Keys)-1]
	}
	body := group.ApplicationBody{Enrolment: v.enrolment(private), Group: v.wire, Invite: invite.ID}
	if t.Pass != nil {
		body = t.Pass.Prove(body)
	}
	application, err := v.Keeper.sign(v.id, body)
	if err != nil {
		return err
	}
	return v.enter(ctx, summary.Name, private, t, opening{group.MethodApplicationSubmit, application.JSON()})
}

// isInside reports whether the host takes the user for a member.
func (v *visit) isInside(ctx context.Context) bool {
	_, err := session.Call[group.Summary](ctx, v.conn, group.MethodResolve, group.Ref{Group: v.wire})
	return err == nil
}

// enter stores a pending group and sends its opening. If that is refused, a new group leaves nothing behind
// but what the user has written there meanwhile.
func (v *visit) enter(ctx context.Context, title string, private protocol.Key32, t ticket, first opening) error {
	var isNew bool
	err := v.Store.Update(func(tx *profile.Tx) error {
		u := v.beginOrAdd(tx, v.id, v.conn.Target())
		isNew = u.Membership == ""
		u.addKey(private)
		u.ByLink, u.Ticket = u.expectsLink(t), nil
		u.Title, u.Embedded, u.Membership, u.Ended, u.Leaving = title, v.conn.Info.Embedded, Pending, "", false
		u.Opening, u.AppliedUntil = &first, t.Invite.ExpiresAt
		u.dropInvitation()
		u.save()
		return nil
	})
	if err != nil {
		return err
	}
	err = v.open(ctx, first)
	if refusedNow := session.Lasting(err) || protocol.CodeOf(err) == protocol.RateLimited; refusedNow && isNew {
		return protocol.First(v.Store.Update(func(tx *profile.Tx) error { return v.forgetUnused(tx, v.id) }), err)
	}
	return unfinished(err, "the host has not confirmed this yet")
}

// open sends an opening, and stores the answer.
func (v *visit) open(ctx context.Context, first opening) error {
	_, refused := v.conn.Raw(ctx, first.Method, first.Params)
	if protocol.CodeOf(refused) == protocol.StateConflict && v.isInside(ctx) {
		refused = nil
	}
	if refused != nil && !session.Lasting(refused) {
		return refused
	}
	_, err := v.edit(v.id, func(u *update) {
		u.Opening = nil
		if refused != nil {
			u.end(Rejected, session.Explain(explain(refused)))
		}
	})
	return protocol.First(err, refused)
}

// Leave ends the user's membership. One that is still pending ends if it is ever approved.
func (m *Groups) Leave(ctx context.Context, id group.ID) error {
	g, err := m.edit(id, func(u *update) { u.Leaving = u.Leaving || u.applied() })
	if err != nil || g.Membership == Left || g.applied() && g.Leaving {
		return err
	}
	return m.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err == nil {
			err = broken(g.Chain.Permits(m.Account, group.Leave{Account: m.Account}))
		}
		if err == nil {
			_, err = m.edit(id, func(u *update) { u.Leaving = true })
		}
		if err != nil {
			return err
		}
		return unfinished(v.leave(ctx), "the host has not confirmed that you left")
	})
}

func (v *visit) leave(ctx context.Context) error {
	err := v.administer(ctx, just(group.Leave{Account: v.Account}, nil))
	g, saveErr := v.edit(v.id, func(u *update) {
		u.Leaving = u.Leaving && u.Chain.Owner != u.me // the group was handed to the user meanwhile
	})
	if g.Membership == Left {
		return nil
	}
	return protocol.First(err, saveErr)
}

// Forget removes a group that has ended or is paused from the profile.
func (m *Groups) Forget(ctx context.Context, id group.ID) error {
	return m.inTurn(ctx, id, nil, func(*visit) error {
		return m.Store.Update(func(tx *profile.Tx) error {
			if g, _ := Get(tx, id); !g.mayForget() {
				return fault.New(fault.NotAllowed, "you are still in this group").Try("leave or close it first")
			}
			return m.forget(tx, id)
		})
	})
}

func (m *Groups) forgetUnused(tx *profile.Tx, id group.ID) error {
	chat, _ := history.GetChat(tx, string(id))
	if slices.ContainsFunc(history.Page(tx, chat, nil, true, pageSize), func(m history.Message) bool { return m.Mine }) {
		return nil
	}
	return m.forget(tx, id)
}

func (m *Groups) forget(tx *profile.Tx, id group.ID) error {
	g, err := Get(tx, id)
	if err == nil {
		m.begin(tx, g).erase()
	}
	return err
}
