package engine

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// WentBack makes up, as far as others can help, for a profile that has forgotten its latest commits.
func (e *Engine) WentBack() error {
	err := e.Store.Update(func(tx *profile.Tx) error {
		history.AddNotice(tx, string(e.Account), history.NoticeGap, "Messages may be missing: this device has gone back to an earlier state of its profile.", e.Now())
		e.Inbox.Doubt(tx)
		return nil
	})
	if err != nil {
		return err
	}
	return e.Store.ClearWentBack()
}
