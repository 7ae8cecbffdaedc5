package groups

import (
	"context"
	"crypto/rand"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/groupratchet"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/hosted"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// maxRounds bounds how often keys are posted in a row. A host that keeps dropping them is then left alone for restTime.
	maxRounds, restTime = 8, time.Minute
	// postBytes keeps a call well under a megabyte.
	postBytes = 512 << 10
)

// Keeper does the work of the groups' ratchets that needs a host.
type Keeper struct {
	*groupratchet.Ratchet
	groups *Groups
}

// keeping is what the [Keeper] knows of a group while the client runs.
type keeping struct {
	// timer has the group read when more is due. soon is set if that would be now for a process that exits.
	timer *time.Timer
	soon  bool
	// restUntil is by this computer's own clock.
	restUntil time.Time
}

func newKeeper(m *Groups) *Keeper {
	k := &Keeper{groups: m}
	k.Ratchet = groupratchet.New(m.Self, func(tx *profile.Tx, placeholder protocol.Doc) { tell(tx, m, groupratchet.TypeKeys, placeholder) })
	if k.Enabled() {
		m.Inbox.Handle(groupratchet.TypeKeys, fromOwnDevice(k.onShared))
	}
	return k
}

// Secrecy says how what the user writes to a group is protected.
func (m *Groups) Secrecy(tx *profile.Tx, chat string) history.Secrecy {
	if record := Peek(tx, group.ID(chat)); record.Membership != Joined {
		return history.Secrecy{}
	}
	return m.Keeper.Secrecy(tx, group.ID(chat))
}

func (k *Keeper) onShared(tx *profile.Tx, shared groupratchet.Shared) {
	k.TakeShared(tx, shared, func(id group.ID, take func(*groupratchet.Group)) {
		if _, err := k.groups.change(tx, id, func(u *update) {
			take(u.locks.Group)
			u.locks.retry = true
			tx.OnCommit(func() { k.groups.watcher.Nudge(u.chat) })
		}); err != nil {
			take(k.In(tx, id, new(group.State)))
		}
	})
}

// run renews the user's card, and has the groups shown it, until ctx ends.
func (k *Keeper) run(ctx context.Context) {
	m := k.groups
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, l := range m.live {
			l.keeping.stop()
		}
	}()
	for revision := m.State().Devices.Revision; k.Enabled(); {
		changed, was := m.Changed.C(), revision
		revision = m.State().Devices.Revision
		err := m.Store.Update(func(tx *profile.Tx) error {
			k.Tidy(tx, func(id group.ID) bool { return Peek(tx, id).Membership.active() })
			if k.RenewCard(tx) || revision != was {
				for chat := range m.followed(tx) {
					tx.OnCommit(func() { m.watcher.Nudge(chat) })
				}
			}
			return nil
		})
		if err != nil {
			m.Log.Warn("the groups' keys could not be tidied", "error", err)
		}
		if !wake.Sleep(ctx, 24*time.Hour, changed) {
			return
		}
	}
}

func (k keeping) stop() {
	if k.timer != nil {
		k.timer.Stop()
	}
}

// sync does now what the groups would be owed in a moment. What fails stays due.
func (k *Keeper) sync(ctx context.Context) {
	m := k.groups
	var visits errgroup.Group
	visits.SetLimit(8)
	var due []group.ID
	m.mu.Lock()
	for id, l := range m.live {
		if l.keeping.soon {
			due = append(due, id)
		}
	}
	m.mu.Unlock()
	for _, id := range due {
		visits.Go(func() error {
			g, err := m.get(id)
			if conn := m.Pool.State(g.Host.ID).Conn; err == nil && conn != nil {
				_, err = k.keepInTurn(ctx, id, conn, groupratchet.Exiting)
			}
			return err
		})
	}
	if err := visits.Wait(); err != nil && ctx.Err() == nil {
		m.Log.Warn("a group's keys were not passed on", "error", err)
	}
}

func (k *Keeper) keepInTurn(ctx context.Context, id group.ID, conn *session.Conn, urgency groupratchet.Urgency) (g Group, err error) {
	err = k.groups.inTurn(ctx, id, conn, func(v *visit) error {
		g, err = k.keep(ctx, v, urgency)
		return err
	})
	return g, err
}

var errKeysDropped = fault.New(fault.BadRelay, "the host does not show the keys that it was given")

// keep posts what a group that has been read to its end is owed, and reads that back.
func (k *Keeper) keep(ctx context.Context, v *visit, urgency groupratchet.Urgency) (Group, error) {
	var resting bool
	v.with(v.id, func(l *live) { resting = time.Now().Before(l.keeping.restUntil) })
	for round := 0; ; round++ {
		g, work, err := k.due(v, urgency)
		k.schedule(v.id, work)
		switch {
		case err != nil || len(work.Posts) == 0:
			return g, err
		case resting:
			return g, errKeysDropped
		case round == maxRounds:
			v.with(v.id, func(l *live) { l.keeping.restUntil = time.Now().Add(restTime) })
			return g, errKeysDropped
		}
		err = post(ctx, v, g, work.Posts)
		if code := protocol.CodeOf(err); err != nil && code != protocol.StateConflict && code != protocol.Forbidden {
			return g, err
		}
		g, err = v.readToEnd(ctx) // which also shows why it was refused
		if err != nil {
			return g, err
		}
	}
}

func (k *Keeper) due(v *visit, urgency groupratchet.Urgency) (g Group, work groupratchet.Work, err error) {
	err = v.Store.Update(func(tx *profile.Tx) (err error) {
		g, err = Get(tx, v.id)
		if err == nil && k.Enabled() && g.Shown() == Joined && g.usable() == nil && g.Chain.ID == v.wire && epochAt(tx, g.ID, g.Chain.Epoch).Secret != nil {
			work, err = k.In(tx, g.ID, &g.Chain).Due(urgency, messagesOf(tx, g, v.Now()))
		}
		return err
	})
	return g, work, err
}

func (k *Keeper) schedule(id group.ID, work groupratchet.Work) {
	m := k.groups
	m.with(id, func(l *live) {
		l.keeping.stop()
		l.keeping.timer, l.keeping.soon = nil, work.Soon
		if !work.Next.IsZero() {
			l.keeping.timer = time.AfterFunc(max(work.Next.Sub(m.Now()), time.Second), func() { m.watcher.Nudge(string(id)) })
		}
	})
}

// post sends objects past the outbox, where they could wait behind a message that waits for them.
func post(ctx context.Context, v *visit, g Group, objects []protocol.Doc) error {
	secret, err := profile.Read(v.Store, func(tx *profile.Tx) *protocol.Key32 { return epochAt(tx, g.ID, g.Chain.Epoch).Secret })
	if err != nil || secret == nil {
		return protocol.First(err, errMoved)
	}
	var window []outbox.Entry
	for size := 0; len(objects)+len(window) > 0; {
		if len(objects) > 0 && len(window) < outbox.MaxWindow && size < postBytes {
			header := group.Header{MessageID: protocol.NewMessageID(), Group: g.Chain.ID, Epoch: g.Chain.Epoch, CreatedAt: v.Now().Unix()}
			envelope, err := header.Seal(v.Network, rand.Reader, v.Device, group.Sender{Account: v.Account, Device: v.DeviceID}, *secret, objects[0])
			if err != nil {
				return err
			}
			window = append(window, outbox.Entry{Attempt: &outbox.Attempt{Request: envelope.JSON()}})
			objects, size = objects[1:], size+len(envelope.JSON())
			continue
		}
		taken, err := hosted.Submit(ctx, v.conn, group.MethodSend, hostwire.SendToGroup, window, func(r group.Receipt) int64 { return r.Sequence })
		if err != nil {
			return err
		}
		for _, e := range window[:len(taken)] {
			size -= len(e.Attempt.Request)
		}
		window = window[len(taken):]
	}
	return nil
}

// chainFor returns the chain that a group's messages are to be locked with, or nil for the standard form, and the group
// as it is by then. First it hands out the keys that readers would lack. wait says why nothing can be written yet.
func (k *Keeper) chainFor(ctx context.Context, g Group, conn *session.Conn) (_ Group, chain *group.KeyChain, wait string, err error) {
	var asked bool
	look := func(tx *profile.Tx) error {
		ratchet := k.In(tx, g.ID, &g.Chain)
		chain, wait = ratchet.ToWrite()
		asked = chain != nil && ratchet.IsAsked()
		return nil
	}
	err = k.groups.Store.View(look)
	if err == nil && (wait != "" || asked) {
		g, err = k.keepInTurn(ctx, g.ID, conn, groupratchet.Writing)
		if err == nil {
			err = k.groups.Store.View(look)
		}
	}
	return g, chain, wait, err
}

// sign makes the user's application, with a request for the group's key chain. id is the chat's.
func (k *Keeper) sign(id group.ID, body group.ApplicationBody) (group.Application, error) {
	m := k.groups
	if err := m.Store.Update(func(tx *profile.Tx) error {
		returning := body.RawRead != nil
		body.RawRatchet = k.In(tx, id, new(group.State)).Apply(!returning)
		return nil
	}); err != nil {
		return group.Application{}, err
	}
	return body.Sign(m.Network, m.Device)
}

// noteApplications keeps the requests in those that have been verified.
func (k *Keeper) noteApplications(g Group, found []petition) error {
	if len(found) == 0 {
		return nil
	}
	return k.groups.Store.Update(func(tx *profile.Tx) error {
		ratchet := k.In(tx, g.ID, &g.Chain)
		for _, p := range found {
			ratchet.NoteApplication(group.Sender{Account: p.Account, Device: p.device}, p.ratchet)
		}
		return nil
	})
}

// vouch completes an approval.
func (k *Keeper) vouch(g Group, action group.Action) (group.Action, error) {
	approval, ok := action.(group.Approval)
	if !ok {
		return action, nil
	}
	err := k.groups.Store.View(func(tx *profile.Tx) error {
		approval.Ratcheted = k.In(tx, g.ID, &g.Chain).Vouch(group.AccountsOf(approval.Members))
		return nil
	})
	return approval, err
}
