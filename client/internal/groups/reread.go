package groups

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

// reread migrates a group that a version without settings has read. That passed over the settings in
// the chain, and over the objects that [Observers] take, so both are fetched once more.
func (v *visit) reread(ctx context.Context, g Group) (Group, error) {
	chain := group.State{ID: g.WireID(), Host: g.Host.ID, Sequence: -1}
	for more := true; more; {
		doc, err := v.conn.Raw(ctx, group.MethodSync, protocol.MustEncode(group.SyncParams{Group: v.wire, After: new(chain.Sequence), Limit: new(int64(pageSize))}))
		if err != nil && protocol.CodeOf(err) != protocol.Forbidden && protocol.CodeOf(err) != protocol.NotFound {
			return g, err
		}
		page, _ := group.ReadPage(doc) // reading on deals with a host that refuses or lies
		b := v.verify(chain, page)
		more = !b.atEnd && b.flaw == "" && len(b.events) > 0
		var messages []verified
		for _, e := range b.events {
			if e.Sequence >= g.Next {
				more = false
				break
			}
			chain = e.state
			if !e.Message.IsZero() {
				messages = append(messages, e)
			}
		}
		g, err = v.edit(v.id, func(u *update) {
			u.Chain.Settings, u.rosterChanged, u.SettingsRead = chain.Settings, true, !more
			for _, e := range messages {
				observeAgain(u, e)
			}
		})
		if err != nil {
			return g, err
		}
	}
	return g, nil
}

// observeAgain hands a message to its observer, if it has one.
func observeAgain(u *update, e verified) {
	secret := u.secret(e.Epoch)
	if secret == nil {
		return
	}
	data, _ := e.Message.Open(u.m.Network, e.Sender, *secret) // what does not open has no type
	plain, _ := group.ReadPlaintext(data, e.Sequence)
	if typ, _ := plain.Other.Type(); u.m.Observers.objects[typ] != nil {
		s := sealed{Envelope: e.Message, Sender: e.Sender, Sequence: e.Sequence, Standing: Standing{e.state.Members[e.Sender.Account].Role, e.state.Settings}}
		u.open(s, u.entry(s))
	}
}
