package groups

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/shared"
	"github.com/godwit-im/godwit/client/internal/transfer"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// A host serves a device only the messages that follow its first request. So a device says when it
// has begun to read a group, and the account's other devices pass on what came before that.

// beginnings holds one for each group and device, under "GROUP/DEVICE".
const beginnings = shared.Kind[beginning]("group_reading")

type beginning struct {
	// From is the first sequence that the device may lack, and At a time by which the host served it.
	From int64 `json:"from"`
	At   int64 `json:"at"`
}

// passed holds the beginning that was last answered: by the group's blinded ID, then the blinded device.
const passed = profile.Table[beginning]("group_passed_on")

// clockSlack covers the distance between the clocks of a sender, its host and a reader.
const clockSlack = 3 * protocol.ClockTolerance

// announceReading runs whenever the timeline has been read to its end as a member.
func (u *update) announceReading() {
	if u.Reader == u.m.DeviceID {
		return
	}
	if u.Reader = u.m.DeviceID; u.m.HasOtherDevices() {
		beginnings.Put(u.tx, u.m.Shared, u.chat+"/"+string(u.Reader), beginning{u.Inherited, u.now.Unix()})
	}
}

func splitBeginning(id string) (group.ID, protocol.DeviceID) {
	chat, device, _ := strings.Cut(id, "/")
	return group.ID(chat), protocol.DeviceID(device)
}

// onBeginning reports whether nothing is left to pass on.
func (m *Groups) onBeginning(tx *profile.Tx, name string, b beginning) bool {
	id, device := splitBeginning(name)
	last, _ := passed.Get(tx, within(tx, id, string(device)))
	record, stored := records.Get(tx, keyOf(tx, id))
	return !stored || !record.Standing.active() || device == m.DeviceID || last == b
}

// answerBeginning first reads all that the host has, which then includes all that it keeps from the other device.
func (m *Groups) answerBeginning(ctx context.Context, name string, b beginning) error {
	id, device := splitBeginning(name)
	return m.whenRead(ctx, id, func(tx *profile.Tx) error {
		key := within(tx, id, string(device))
		if last, _ := passed.Get(tx, key); last == b {
			return nil
		}
		passed.Put(tx, key, b)
		chat, _ := history.GetChat(tx, string(id))
		until := time.Unix(b.At, 0).Add(clockSlack)
		return transfer.PassOn(tx, m.Engine, chat, slices.DeleteFunc(history.FromSequence(tx, chat, b.From), func(message history.Message) bool {
			return message.Notice != "" || message.Device == device || message.SentAt.After(until)
		}))
	})
}

// whenRead runs fn in a transaction, once the group's timeline has been read and opened to its end.
func (m *Groups) whenRead(ctx context.Context, id group.ID, fn func(*profile.Tx) error) error {
	g, err := m.get(id)
	if err != nil {
		return err
	}
	conn, err := m.connect(ctx, g.Host)
	if err != nil {
		return err
	}
	return m.inTurn(ctx, id, conn, func(v *visit) error {
		if g, err = v.readToEnd(ctx); err != nil {
			return err
		} else if g.KeyMissing {
			return fault.New(fault.Unfinished, "%s", g.Note())
		}
		return m.Store.Update(fn)
	})
}
