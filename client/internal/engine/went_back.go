package engine

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/storage/profile"
)

// WentBack makes up, as far as others can help, for a profile that has forgotten its latest commits.
func (e *Engine) WentBack() error {
	err := e.Store.Update(func(tx *profile.Tx) error {
		e.askForForgotten(tx)
		history.AddNotice(tx, string(e.Account), history.NoticeGap, "Messages may be missing: this device has gone back to an earlier state of its profile.", e.Now())
		return nil
	})
	if err != nil {
		return err
	}
	return e.Store.ClearWentBack()
}

// NoticeCopy deals with a folder that has been copied, before anything is written in it. Call it
// once all handlers are registered.
func (e *Engine) NoticeCopy() {
	if origin, _ := profile.Read(e.Store, e.Store.Origin); origin != profile.InPlace { // a store that fails has its own report
		e.stampFolder()
	}
}

// stampFolder makes every copy so far one that can be told from the profile. Whether a copy is out
// of date only others know, so they are asked.
func (e *Engine) stampFolder() {
	err := e.Store.Stamp(func(tx *profile.Tx, origin profile.Origin) error {
		if origin != profile.InPlace {
			e.askForForgotten(tx)
		}
		if origin != profile.Copied {
			return nil
		}
		now := e.Now()
		history.Append(tx, history.Message{
			ID: history.DeriveID(string(e.Account), "copied", now.Format(time.DateOnly)), Chat: string(e.Account), Notice: history.NoticeGap, SentAt: now,
			Text: "This profile has been copied or put back. If the copy is an old one, later messages, contacts and groups may be missing, " +
				"and /devices may list one that you have removed.",
		}, now)
		return e.embedded.markCopied()
	})
	if err != nil { // the next start does it
		e.Log.Error("the profile's folder could not be stamped", "error", err)
	}
}

func (e *Engine) askForForgotten(tx *profile.Tx) {
	history.NoteGoingBack(tx)
	history.SkipSeqs(tx, e.Now())
	ratchet.RenewSessions(tx, e.Now())
	contacts.RecallLater(tx)
	e.Edit(tx, func(s *account.Standing) { s.HomeUnchecked = true })
	e.Inbox.Doubt(tx)
}
