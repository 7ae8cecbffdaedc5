package engine

import (
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/shared"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The values that the account's devices share, with their IDs.
const (
	ownName  = shared.Kind[string]("name")   // none
	blocked  = contacts.Blocks               // account
	verified = shared.Kind[bool]("verified") // account
	// Each device has its own reading, so that none can set another's back.
	readings = shared.Kind[history.Reading]("read") // chat/device
	// unsent is the chat of a message that the other devices have a copy of, and its recipient has not.
	unsent = shared.Kind[string]("unsent") // message
	// returned is set for one that was delivered and turned away, and says whether it may have been shown.
	returned = shared.Kind[bool]("returned") // message
)

// prefs are shared one by one, by chat, so that muting here does not undo pinning there.
var prefs = map[shared.Kind[bool]]func(*history.Prefs) *bool{
	"muted":    func(p *history.Prefs) *bool { return &p.Muted },
	"pinned":   func(p *history.Prefs) *bool { return &p.Pinned },
	"archived": func(p *history.Prefs) *bool { return &p.Archived },
}

// Rekeyer is a [Module] with secrets that a removed device knew.
type Rekeyer interface {
	// DeviceRemoved runs on the device that removed it, in the commit that learns of the removal.
	DeviceRemoved(tx *profile.Tx)
}

func (e *Engine) keepInStep() {
	ownName.Handle(e.Shared, func(tx *profile.Tx, _, name string) bool {
		if protocol.CheckText("name", name, protocol.MaxNameSize) == nil {
			e.Edit(tx, func(s *account.Standing) { s.Name = name })
		}
		return true
	})
	e.handleFlag(blocked, e.Contacts.SetBlocked)
	e.handleFlag(verified, e.Contacts.SetVerified)
	readings.Handle(e.Shared, func(tx *profile.Tx, _ string, r history.Reading) bool { return r.Apply(tx) })
	unsent.Handle(e.Shared, func(tx *profile.Tx, id, chat string) bool {
		history.Erase(tx, chat, id)
		return true
	})
	e.Outbox.Observe(e.shareUnsent)
	returned.Handle(e.Shared, e.Contacts.TakeBack)
	e.Contacts.Returned = func(tx *profile.Tx, id string, mayHaveShown bool) {
		if e.HasOtherDevices() {
			returned.Put(tx, e.Shared, id, mayHaveShown)
		}
	}
	for kind := range prefs {
		kind.Handle(e.Shared, func(tx *profile.Tx, id string, on bool) bool { return e.setPref(tx, id, kind, on) })
	}
	e.Contacts.OnRestate(e.restorePrefs)
	destination.Handle(e.Shared, func(tx *profile.Tx, _ string, _ protocol.RelayHint) bool {
		tx.OnCommit(e.homeDoubted.Fire)
		return true
	})
	formerHomes.Handle(e.Shared, e.onFormerHome)
	e.OnDevices(e.onDevices)
}

func (e *Engine) setPref(tx *profile.Tx, id string, kind shared.Kind[bool], on bool) (known bool) {
	chat, known := history.GetChat(tx, id)
	*prefs[kind](&chat.Prefs), chat.Prefs.Stamp = on, max(chat.Prefs.Stamp+1, e.Now().UnixMilli())
	history.MergePrefs(tx, id, chat.Prefs)
	return known
}

// restorePrefs is for a former contact's chat, which was dropped here and may have stayed on another device.
func (e *Engine) restorePrefs(tx *profile.Tx, who protocol.AccountID) {
	chat, _ := history.GetChat(tx, string(who))
	for kind := range prefs {
		if chat.Prefs.Stamp == 0 && kind.Get(tx, chat.ID) {
			e.setPref(tx, chat.ID, kind, true)
		}
	}
}

func (e *Engine) handleFlag(kind shared.Kind[bool], set func(*profile.Tx, protocol.AccountID, bool) error) {
	kind.Handle(e.Shared, func(tx *profile.Tx, id string, on bool) bool {
		who, err := protocol.ParseAccountID(id)
		return err != nil || set(tx, who, on) == nil
	})
}

func (e *Engine) onDevices(tx *profile.Tx, change account.DeviceChange) {
	if e.MustRepeat(change) || len(change.Added) > 0 { // a new device's history holds none of the values
		e.Shared.SendAll(tx)
	}
	if !e.First() || len(change.Removed) == 0 { // the device that made the change does the rest
		return
	}
	e.Edit(tx, func(s *account.Standing) { s.Republish = true })
	for _, module := range e.modules {
		if rekeyer, ok := module.(Rekeyer); ok {
			rekeyer.DeviceRemoved(tx)
		}
	}
}

// SetName changes the name that others see, on every device.
func (e *Engine) SetName(tx *profile.Tx, name string) {
	e.Edit(tx, func(s *account.Standing) { s.Name = name })
	e.Contacts.Announce(tx)
	ownName.Put(tx, e.Shared, "", name)
}

// SetBlocked blocks or unblocks an account, on every device.
func (e *Engine) SetBlocked(tx *profile.Tx, who protocol.AccountID, on bool) error {
	err := e.Contacts.SetBlocked(tx, who, on)
	if err == nil {
		blocked.Put(tx, e.Shared, string(who), on)
	}
	return err
}

// SetVerified marks a contact as verified or not, on every device.
func (e *Engine) SetVerified(tx *profile.Tx, who protocol.AccountID, on bool) error {
	err := e.Contacts.SetVerified(tx, who, on)
	if err == nil {
		verified.Put(tx, e.Shared, string(who), on)
	}
	return err
}

// ShareRead tells the other devices of a read position. It goes just before [history.MarkRead].
func (e *Engine) ShareRead(tx *profile.Tx, through history.Message) {
	if !e.HasOtherDevices() {
		return
	}
	id := through.Chat + "/" + string(e.DeviceID)
	if reading, more := readings.Get(tx, id).With(tx, through); more {
		readings.Put(tx, e.Shared, id, reading)
	}
}

// shareUnsent takes back the other devices' copy of a message that has ended as not sent. The home
// relay hands that out when it accepts the message, before the recipient's relay can refuse it.
func (e *Engine) shareUnsent(tx *profile.Tx, entry outbox.Entry) {
	notSent := entry.State == outbox.Canceled || entry.State == outbox.Failed && !entry.MayHaveArrived
	if !notSent || entry.Kind != history.Direct || !e.HasOtherDevices() {
		return
	}
	if m, _ := history.Get(tx, entry.ID); m.WireID != "" {
		unsent.Put(tx, e.Shared, m.ID, m.Chat)
	}
}

// SharePrefs tells the other devices how the user has changed a chat's preferences.
func (e *Engine) SharePrefs(tx *profile.Tx, before history.Chat, after history.Prefs) {
	for kind, field := range prefs {
		if on := *field(&after); on != *field(&before.Prefs) {
			kind.Put(tx, e.Shared, before.ID, on)
		}
	}
}
