// Package rollback makes up for a profile that was copied, or put back to an earlier state.
package rollback

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/storage/profile"
)

// Recovery asks others for what one profile may have forgotten.
type Recovery struct {
	*core.Core
	own *ownrelay.Relay
}

// New returns the recovery for a profile and its embedded relay.
func New(c *core.Core, own *ownrelay.Relay) *Recovery { return &Recovery{c, own} }

// BeforeConnecting stamps the folder, and makes up for any commits that the store has lost.
func (r *Recovery) BeforeConnecting() {
	r.stampFolder()
	if !r.Store.WentBack() {
		return
	}
	if err := r.WentBack(); err != nil { // the next start does it
		r.Log.Error("asking for what the profile has lost failed", "error", err)
	}
}

// WentBack makes up, as far as others can help, for a profile that has forgotten its latest commits.
func (r *Recovery) WentBack() error {
	err := r.Store.Update(func(tx *profile.Tx) error {
		r.askForForgotten(tx)
		history.AddNotice(tx, string(r.Account), history.NoticeGap, "Messages may be missing: this device has gone back to an earlier state of its profile.", r.Now())
		return nil
	})
	if err != nil {
		return err
	}
	return r.Store.ClearWentBack()
}

// NoticeCopy deals with a folder that has been copied, before anything is written in it. Call it
// once all handlers are registered.
func (r *Recovery) NoticeCopy() {
	if origin, _ := profile.Read(r.Store, r.Store.Origin); origin != profile.InPlace { // a store that fails has its own report
		r.stampFolder()
	}
}

// stampFolder makes every copy so far one that can be told from the profile. Whether a copy is out
// of date only others know, so they are asked.
func (r *Recovery) stampFolder() {
	err := r.Store.Stamp(func(tx *profile.Tx, origin profile.Origin) error {
		if origin != profile.InPlace {
			r.askForForgotten(tx)
		}
		if origin != profile.Copied {
			return nil
		}
		now := r.Now()
		history.Append(tx, history.Message{
			ID: history.DeriveID(string(r.Account), "copied", now.Format(time.DateOnly)), Chat: string(r.Account), Notice: history.NoticeGap, SentAt: now,
			Text: "This profile has been copied or put back. If the copy is an old one, later messages, contacts and groups may be missing, " +
				"and /devices may list one that you have removed.",
		}, now)
		return r.own.MarkCopied()
	})
	if err != nil { // the next start does it
		r.Log.Error("the profile's folder could not be stamped", "error", err)
	}
}

func (r *Recovery) askForForgotten(tx *profile.Tx) {
	history.NoteGoingBack(tx)
	history.SkipSeqs(tx, r.Now())
	ratchet.RenewSessions(tx, r.Now())
	contacts.RecallLater(tx)
	r.Edit(tx, func(s *account.State) { s.HomeUnchecked = true })
	r.Inbox.AskForMissed(tx)
}
