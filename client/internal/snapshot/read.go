package snapshot

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/storage/profile"
)

var errUnwritable = fault.New(fault.Failed, "a record cannot be written as JSON")

// Cursor is a place in the snapshot of one profile. It can be stored as JSON. The zero value is the start.
type Cursor struct {
	// Live is set by the caller if this device goes on to send its outbox to whoever merges the
	// snapshot. Without it, messages that no relay has taken are carried as failed, and those that are
	// to disappear are left out.
	Live bool `json:",omitzero"`
	Progress
	Section string      `json:",omitzero"`
	Key     profile.Key `json:",omitzero"`
	// After is the ID of the last message carried.
	After string `json:",omitzero"`
}

// Read returns the page at a cursor, with no line break, and the cursor of the next. There is
// none once that is Done.
func (sn *Snapshots) Read(at Cursor) (line []byte, next Cursor, err error) {
	var p page
	err = sn.Store.View(func(tx *profile.Tx) (err error) {
		for p.Header == nil && p.Records == nil && !at.Done && err == nil {
			p = page{Format: Format, Section: at.Section}
			err = at.fill(tx, sn, &p)
		}
		return err
	})
	if err != nil {
		return nil, at, err
	}
	p.Progress = at.Progress
	line, err = json.Marshal(p)
	if err != nil {
		return nil, at, errUnwritable
	}
	return line, at, nil
}

// fill reads from the cursor's section into p, and moves the cursor on. p may stay empty.
func (at *Cursor) fill(tx *profile.Tx, sn *Snapshots, p *page) (err error) {
	list := sn.sections()
	switch i := slices.IndexFunc(list, func(s Section) bool { return s.name == at.Section }); {
	case at.Section == "":
		p.Section, p.Header = headerSection, &Header{sn.Network, sn.NeoRPC, sn.Account, sn.State().Name, sn.Now().Unix(), sn.DeviceID}
		at.Section, at.Total = list[0].name, history.CountMessages(tx)
	case at.Section == messagesSection:
		return at.fillMessages(tx, p)
	case at.Section == endSection:
		at.Done, at.Total = true, at.Messages
	case i < 0:
		return fault.New(fault.Failed, "the snapshot was begun by another version of Godwit").Try("start it again")
	default:
		at.Key, err = list[i].read(tx, at.Key, p)
		if at.Key == nil {
			at.Section = append(list, Section{name: messagesSection})[i+1].name
		}
	}
	return err
}

// fillMessages reads a run of one chat's messages.
func (at *Cursor) fillMessages(tx *profile.Tx, p *page) error {
	var size int
	for m := range history.AllMessages(tx, at.Key) {
		if p.Chat == nil {
			chat, ok := history.GetChat(tx, m.Chat)
			if !ok {
				at.Key = m.Place
				continue
			}
			p.Chat, p.After = &chat, at.After
			if at.Live {
				p.Source = history.FromDevice
			}
		} else if p.Chat.ID != m.Chat {
			return nil
		}
		at.Key = m.Place
		if !settle(*p.Chat, &m, at.Live) {
			continue
		}
		at.After, at.Messages, at.Total = m.ID, at.Messages+1, max(at.Total, at.Messages+1)
		if full, err := add(p, &size, p.Chat.Export(m)); full || err != nil {
			return err
		}
	}
	at.Section, at.Key = endSection, nil
	return nil
}

// settle gives a message a send state that holds without this device's outbox. It reports false for
// one that is to be left out.
func settle(chat history.Chat, m *history.Message, live bool) bool {
	state := m.State
	unsent := state == outbox.Queued || state == outbox.Submitting || state == outbox.SubmissionUnknown
	switch {
	case m.Waiting: // its module has it, still sealed
		return false
	case live && unsent && chat.Kind != history.Direct: // it has no place until its host gives it one
		return false
	case live: // what is queued arrives as a message, if it is ever sent
		m.State, m.Reason, m.MayHaveArrived = "", "", false
		return state != outbox.Queued && state != outbox.Failed && state != outbox.Canceled
	case !m.ExpiresAt.IsZero(): // a file would keep it for ever
		return false
	case unsent:
		m.State, m.Reason, m.MayHaveArrived = outbox.Failed, "it had not been sent when the backup was made", true
	case state == outbox.RelayAccepted:
		m.State = ""
	}
	return true
}
