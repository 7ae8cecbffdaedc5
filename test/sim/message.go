package sim

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
)

// message is something that a user has written. Its text is one unique word, with which its edits start.
type message struct {
	id, text  string
	from      *device
	chat      client.Chat
	writtenAt time.Time
	// readers are the accounts that were in the chat when it was written.
	readers []*account
	// readOn lists the devices on which a user has marked it as read.
	// onceReadOn lists those that have lost the mark since.
	readOn, onceReadOn []*device
	// probe marks one that was written after the faults, and so must be delivered.
	probe bool
	// inBurst marks one that was written together with others.
	inBurst bool
	// barred marks one that a device wrote after its removal, and so must reach nobody.
	barred bool

	// receipt is the last that its device was seen to show. forgotten is set once that device has
	// gone back to before it, or is lost.
	receipt   client.Receipt
	forgotten bool

	// lasts is 0 unless it is to disappear.
	lasts    time.Duration
	edits    []*change
	deletion *change

	file []byte
	// opened holds, by device, the error of the last try to read the file, which may be nil.
	opened sync.Map
}

// is reports whether something shown is this message, edited or not.
func (m *message) is(shown client.Message) bool {
	word, _, _ := strings.Cut(shown.Text, " ")
	return word == m.text
}

// chatAt returns the chat in which an account has the message, as [world.same] names it.
func (m *message) chatAt(a *account) string {
	if m.chat.ID == a.id {
		return m.from.account.id
	}
	return m.from.w.same(m.chat.ID)
}

// mayBeGone reports whether the message may have been deleted, or have disappeared. Its time starts
// on each device when it arrives there, by a clock that may jump.
func (m *message) mayBeGone() bool {
	return m.deletion != nil || m.from.w.timerMayHold(m) || m.lasts > 0 && m.lasts < time.Since(m.writtenAt)+time.Hour
}

// isOlderPost reports whether an account got the message by following its channel, which counts as reading it.
func (m *message) isOlderPost(a *account) bool {
	return isChannel(m.chat) && (!slices.Contains(m.readers, a) || a.ousted[m.chat.ID])
}

// change is an edit, a deletion or the setting of a timer.
type change struct {
	by   *device
	chat client.Chat
	// text is an edit's, and entry what the outbox calls the change, if it went there.
	text, entry string
	delivered   bool
}

// isDelivered asks the change's device. If that no longer knows, its last answer stands.
func (c *change) isDelivered() bool {
	if c.entry != "" {
		if receipt, _ := c.by.api().Wait(c.by.w.ctx, c.entry, client.Queued); receipt.State != "" { // it is set even with an error
			c.delivered = receipt.State == client.TargetAccepted
		}
	}
	return c.delivered
}
