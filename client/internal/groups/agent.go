package groups

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// Agent acts in groups for an [Overseer], with no person waiting.
type Agent struct{ groups *Groups }

// NewAgent puts a profile's groups under an overseer. It must be called once, before the engine starts.
func NewAgent(m *Groups, overseer Overseer) Agent {
	m.overseer = overseer
	return Agent{m}
}

// Peek returns a stored group without its roster, or the zero value.
func Peek(tx *profile.Tx, id group.ID) Record {
	record, _ := records.Get(tx, keyOf(tx, id))
	return record
}

// ApplicationLapsed reports whether the user's application ended with its invite, unanswered.
func (r Record) ApplicationLapsed() bool { return r.Membership == Rejected && r.Ended != turnedDown }

// OpenBox opens a box with any of the user's member keys. It sets the Key of what the box is bound to.
func (r Record) OpenBox(n protocol.Network, bound group.ClientBox, box group.Box) (protocol.Key32, bool) {
	for _, private := range r.Keys {
		bound.Key = group.PublicKey(private)
		if secret, err := bound.Open(n, box, private); err == nil {
			return secret, true
		}
	}
	return protocol.Key32{}, false
}

// visit takes a turn at a stored group, unless the user is out of it.
func (a Agent) visit(ctx context.Context, id group.ID, fn func(*visit) error) error {
	record, err := profile.Read(a.groups.Store, func(tx *profile.Tx) Record { return Peek(tx, id) })
	if err != nil || !record.Membership.active() {
		return err
	}
	conn, err := a.groups.connect(ctx, record.Host)
	if err == nil {
		err = a.groups.inTurn(ctx, id, conn, fn)
	}
	return explain(err)
}

// Read returns a group as its host has it now.
func (a Agent) Read(ctx context.Context, id group.ID) (Group, error) { return a.read(ctx, id, true) }

// ReadOnce returns a group that has been read to its end on the present connection.
func (a Agent) ReadOnce(ctx context.Context, id group.ID) (Group, error) {
	return a.read(ctx, id, false)
}

func (a Agent) read(ctx context.Context, id group.ID, again bool) (Group, error) {
	g, err := a.groups.get(id)
	if err != nil || !g.Membership.active() {
		return g, err
	}
	conn, err := a.groups.connect(ctx, g.Host)
	switch {
	case err != nil:
	case again || g.Membership == Pending || !a.groups.isRead(id, conn):
		var read Group
		read, err = readInTurn(ctx, a.groups, id, conn)
		if read.ID != "" || fault.CodeOf(err) == fault.NotFound {
			g = read
		}
	default: // that may have been since it was loaded
		g, err = a.groups.get(id)
	}
	return g, explain(err)
}

// Redraw asks the overseer again about a group's chat and its applications, if the group is stored.
func (a Agent) Redraw(tx *profile.Tx, id group.ID) {
	if g, err := Get(tx, id); err == nil {
		a.groups.begin(tx, g).putChat()
		tx.OnCommit(func() {
			a.groups.askAgain(id)
			a.groups.watcher.Nudge(string(id))
		})
	}
}

// Apply applies to a group, unless the user is in it or waits already. Of the invite only the IDs and the expiry count.
func (a Agent) Apply(ctx context.Context, host session.Target, title string, invite group.InviteBody) error {
	m := a.groups
	conn, err := m.connect(ctx, host)
	if err != nil {
		return explain(err)
	}
	id, err := profile.Read(m.Store, func(tx *profile.Tx) group.ID { return ChatOf(tx, invite.Group) })
	if err != nil {
		return err
	}
	return explain(m.inTurn(ctx, id, conn, func(v *visit) error {
		g, err := v.readToEnd(ctx)
		switch {
		case g.ID != "" && g.Host.ID != host.ID:
			return fault.New(fault.Refused, "the invite names another host than the group's own")
		case g.ID != "" && err != nil || g.Shown().active():
			return err
		}
		private := group.NewSecret()
		application, err := m.Keeper.sign(v.id, group.ApplicationBody{Enrolment: m.enrolment(private), Group: v.wire, Invite: invite.ID})
		if err == nil {
			m.askAgain(v.id)
			err = v.enter(ctx, title, private, ticket{Invite: group.Invite{InviteBody: invite}}, opening{group.MethodApplicationSubmit, application.JSON()})
		}
		// This device may be away when the approval comes. Only a Godwit host tells the others that it is still awaited.
		if err != nil || !m.HasOtherDevices() || !conn.Descriptor.Has(group.Capability) {
			return err
		}
		return m.Store.Update(func(tx *profile.Tx) error {
			state := group.PrivateState{Group: v.wire, Host: host.ID, Key: private}
			if g.Successor != "" {
				state.Chat, state.Base = g.ID, g.Base
			}
			if host.Endpoint != "" {
				state.Hint = new(hosted.Latest(tx, host))
			}
			tell(tx, m, group.TypeStateSync, group.StateSync{States: []group.PrivateState{state}})
			return nil
		})
	}))
}

// Invite makes an invite and sends it to nobody. It lasts as long as o says, or as the host allows.
func (a Agent) Invite(ctx context.Context, id group.ID, o InviteOptions) (made Invite, err error) {
	err = a.groups.visitNow(ctx, id, func(v *visit) error {
		g, err := v.current(ctx)
		if err != nil {
			return err
		}
		o.Life = min(o.Life, time.Duration(min(v.conn.Info.Limits.MaxGroupInviteTTL, 1<<32))*time.Second)
		invite, err := v.createInvite(ctx, g, o)
		made.Group = v.linkTo(g, invite)
		return err
	})
	return made, err
}

// Administer answers a group's applications, and then takes each action that next returns for the
// group as it then is, until it returns none. next runs in the group's turn.
func (a Agent) Administer(ctx context.Context, id group.ID, next func(context.Context, Group) (group.Action, error)) error {
	return a.visit(ctx, id, func(v *visit) error {
		g, err := v.readToEnd(ctx)
		if err != nil || g.Membership != Joined || g.Following != nil {
			return err
		}
		v.askAgain(id)
		unanswered := v.refreshRequests(ctx, g) // which must not hold up a removal
		for more := true; more && err == nil && g.Membership == Joined; {
			err = v.administer(ctx, func(ctx context.Context, g Group) (group.Action, group.Boxes, error) {
				action, err := next(ctx, g)
				more = action != nil
				if _, handsOver := action.(group.Transfer); handsOver && g.rotationDue(v.Account) { // the next owner may be away for long
					return v.rotation(ctx, g)
				}
				return action, nil, err
			})
			g, _ = v.get(id)
		}
		if err == nil && g.Membership == Joined && g.rotationDue(v.Account) {
			err = v.administer(ctx, v.rotation)
		}
		if g.Membership != Joined {
			return nil
		}
		return protocol.First(err, unanswered)
	})
}

// Drop shows a group as one that the user was removed from, whether or not its host knows yet.
func (a Agent) Drop(ctx context.Context, id group.ID, why string) error {
	return a.groups.inTurn(ctx, id, nil, func(v *visit) error {
		_, err := v.edit(id, func(u *update) {
			if u.Membership.active() {
				u.end(Removed, why)
			}
		})
		return err
	})
}
