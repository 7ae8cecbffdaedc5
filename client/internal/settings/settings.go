// Package settings keeps the user's name, blocks, verifications, read positions and chat preferences
// the same on all of the account's devices.
package settings

import (
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The values that the account's devices share, with their IDs.
const (
	ownName  = synced.Kind[string]("name")   // none
	blocked  = contacts.Blocks               // account
	verified = synced.Kind[bool]("verified") // account
	// Each device has its own reading, so that none can set another's back.
	readings = synced.Kind[history.Reading]("read") // chat/device
	// unsent is the chat of a message that the other devices have a copy of, and its recipient has not.
	unsent = synced.Kind[string]("unsent") // message
)

// prefs are shared one by one, by chat, so that muting here does not undo pinning there.
var prefs = map[synced.Kind[bool]]func(*history.Prefs) *bool{
	"muted":         func(p *history.Prefs) *bool { return &p.Muted },
	"pinned":        func(p *history.Prefs) *bool { return &p.Pinned },
	"archived":      func(p *history.Prefs) *bool { return &p.Archived },
	"mentions_only": func(p *history.Prefs) *bool { return &p.MentionsOnly },
}

// Settings makes the user's small decisions, on every device.
type Settings struct {
	*core.Core
	values *synced.Map
	book   *contacts.Book
}

// New registers with the synced values and the outbox.
func New(c *core.Core, values *synced.Map, book *contacts.Book) *Settings {
	st := &Settings{c, values, book}
	ownName.Handle(st.values, func(tx *profile.Tx, _, name string) bool {
		if protocol.CheckText("name", name, protocol.MaxNameSize) == nil {
			st.Edit(tx, func(s *account.State) { s.Name = name })
		}
		return true
	})
	st.handleFlag(blocked, st.book.SetBlocked)
	st.handleFlag(verified, st.book.SetVerified)
	readings.Handle(st.values, func(tx *profile.Tx, _ string, r history.Reading) bool { return r.Apply(tx) })
	unsent.Handle(st.values, func(tx *profile.Tx, id, chat string) bool {
		history.Erase(tx, chat, id)
		return true
	})
	st.Outbox.Observe(st.shareUnsent)
	for kind := range prefs {
		kind.Handle(st.values, func(tx *profile.Tx, id string, on bool) bool { return st.setPref(tx, id, kind, on) })
	}
	st.book.OnResendSettings(st.restorePrefs)
	st.OnDevices(st.onDevices)
	return st
}

func (st *Settings) setPref(tx *profile.Tx, id string, kind synced.Kind[bool], on bool) (known bool) {
	chat, known := history.GetChat(tx, id)
	*prefs[kind](&chat.Prefs), chat.Prefs.Stamp = on, max(chat.Prefs.Stamp+1, st.Now().UnixMilli())
	history.MergePrefs(tx, id, chat.Prefs)
	return known
}

// restorePrefs is for a former contact's chat, which was dropped here and may have stayed on another device.
func (st *Settings) restorePrefs(tx *profile.Tx, who protocol.AccountID) {
	chat, _ := history.GetChat(tx, string(who))
	for kind := range prefs {
		if chat.Prefs.Stamp == 0 && kind.Get(tx, chat.ID) {
			st.setPref(tx, chat.ID, kind, true)
		}
	}
}

func (st *Settings) handleFlag(kind synced.Kind[bool], set func(*profile.Tx, protocol.AccountID, bool) error) {
	kind.Handle(st.values, func(tx *profile.Tx, id string, on bool) bool {
		who, err := protocol.ParseAccountID(id)
		return err != nil || set(tx, who, on) == nil
	})
}

// onDevices has the profile published again, as a removed device may have signed it.
func (st *Settings) onDevices(tx *profile.Tx, change account.DeviceChange) {
	if st.First() && len(change.Removed) > 0 {
		st.Edit(tx, func(s *account.State) { s.Republish = true })
	}
}

// SetName changes the name that others see, on every device.
func (st *Settings) SetName(tx *profile.Tx, name string) {
	st.Edit(tx, func(s *account.State) { s.Name = name })
	st.book.Announce(tx)
	ownName.Put(tx, st.values, "", name)
}

// SetBlocked blocks or unblocks an account, on every device.
func (st *Settings) SetBlocked(tx *profile.Tx, who protocol.AccountID, on bool) error {
	err := st.book.SetBlocked(tx, who, on)
	if err == nil {
		blocked.Put(tx, st.values, string(who), on)
	}
	return err
}

// SetVerified marks a contact as verified or not, on every device.
func (st *Settings) SetVerified(tx *profile.Tx, who protocol.AccountID, on bool) error {
	err := st.book.SetVerified(tx, who, on)
	if err == nil {
		verified.Put(tx, st.values, string(who), on)
	}
	return err
}

// shareRead tells the other devices of a read position. It goes just before [history.MarkRead].
func (st *Settings) shareRead(tx *profile.Tx, through history.Message) {
	if !st.HasOtherDevices() {
		return
	}
	id := through.Chat + "/" + string(st.DeviceID)
	if reading, more := readings.Get(tx, id).With(tx, through); more {
		readings.Put(tx, st.values, id, reading)
	}
}

// shareUnsent takes back the other devices' copy of a message that has ended as not sent. The home
// relay hands that out when it accepts the message, before the recipient's relay can refuse it.
func (st *Settings) shareUnsent(tx *profile.Tx, entry outbox.Entry) {
	notSent := entry.State == outbox.Canceled || entry.State == outbox.Failed && !entry.MayHaveArrived
	if !notSent || entry.Kind != history.Direct || !st.HasOtherDevices() {
		return
	}
	if m, _ := history.Get(tx, entry.ID); m.WireID != "" {
		unsent.Put(tx, st.values, m.ID, m.Chat)
	}
}

// Organizing changes how a chat is shown. A nil field stays as it is.
type Organizing struct{ Muted, Pinned, Archived *bool }

// Organize mutes, pins or archives a chat, or undoes that, on every device.
func (st *Settings) Organize(tx *profile.Tx, id string, change Organizing) error {
	chat, ok := history.GetChat(tx, id)
	if !ok {
		return history.ErrNoChat
	}
	next := chat.Prefs
	for kind, on := range map[synced.Kind[bool]]*bool{"muted": change.Muted, "pinned": change.Pinned, "archived": change.Archived} {
		if field := prefs[kind](&next); on != nil && *on != *field {
			*field = *on
			kind.Put(tx, st.values, id, *on)
		}
	}
	if next != chat.Prefs {
		next.Stamp = max(next.Stamp+1, st.Now().UnixMilli())
		history.MergePrefs(tx, id, next)
	}
	return nil
}

// SetLevel says which of a chat's messages notify, on every device.
func (st *Settings) SetLevel(tx *profile.Tx, id string, level history.Level) error {
	flags := map[synced.Kind[bool]]bool{"muted": level == history.NotifyNone}
	switch level {
	case history.NotifyAll, history.NotifyMentions:
		flags["mentions_only"] = level == history.NotifyMentions
	case history.NotifyNone:
	default:
		return fault.New(fault.BadInput, "%.40q is not a level of notification", level).Try("choose all, mentions or none")
	}
	if _, ok := history.GetChat(tx, id); !ok {
		return history.ErrNoChat
	}
	// An unchanged flag is sent too, so that the latest choice wins whole over one that is still on its way.
	for _, kind := range slices.Sorted(maps.Keys(flags)) {
		kind.Put(tx, st.values, id, flags[kind])
		st.setPref(tx, id, kind, flags[kind])
	}
	return nil
}

// MarkRead is [history.MarkRead] on every device.
func (st *Settings) MarkRead(tx *profile.Tx, through history.Message) bool {
	st.shareRead(tx, through)
	return history.MarkRead(tx, through)
}
