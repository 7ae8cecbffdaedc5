package client

import (
	"context"
	"errors"
	"strings"
	"syscall"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/syserr"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// knownErrors gives a code and a hint to the errors of other packages.
var knownErrors = []struct {
	err        error
	code, hint string
}{
	{profile.ErrNotFound, CodeNoAccount, "create an account first"},
	{profile.ErrExists, CodeAccountExists, "use another profile for another account"},
	{profile.ErrLocked, CodeProfileLocked, "try again in a moment"},
	{profile.ErrNewer, CodeProfileNewer, "upgrade Godwit; the profile has not been touched"},
	{profile.ErrDamaged, CodeProfileDamaged, "put back a copy of its folder, or recover the account in a new profile"},
	{profile.ErrJournalLost, CodeJournalLost, "put the journal back, if you have it"},
	{profile.ErrPassphraseNeeded, CodePassphraseNeeded, ""},
	{profile.ErrWrongPassphrase, CodeWrongPassphrase, "try again; letter case counts"},
	{profile.ErrKeyring, CodeProfileLocked, "unlock the keyring, or run Godwit in your desktop session"},
	{link.ErrNoLink, CodeBadLink, "paste the whole link, from godwit:// to its end"},
	{link.ErrDamaged, CodeBadLink, "copy it again, whole, or ask for it as a file"},
	{link.ErrDamagedFile, CodeBadLink, "ask for it again"},
	{link.ErrNewer, CodeBadLink, "upgrade Godwit"},
	{link.ErrTooLong, CodeBadLink, "paste only the link"},
}

// public turns any error into an [*Error], but leaves a context's own alone.
func public(err error) error {
	if err == nil || err == context.Canceled || err == context.DeadlineExceeded { //nolint:errorlint // a wrapped one is some step's own time limit
		return err
	}
	if diskFull(err) {
		return &Error{Code: CodeDiskFull, Message: "the disk is full, so nothing was changed", Hint: "free some space, and try again"}
	}
	if e, ok := errors.AsType[*Error](session.Fault(err)); ok { // without its cause, which may be some step's own time limit
		return &Error{Code: e.Code, Message: e.Message, Hint: e.Hint}
	}
	e := &Error{Code: CodeFailed, Message: strings.ReplaceAll(err.Error(), "\n", "; ")}
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			e.Code, e.Hint = known.code, known.hint
		}
	}
	switch {
	case is[*link.ExpiredError](err):
		e.Code, e.Hint = CodeExpiredLink, "ask for a new one"
	case is[*link.KindError](err), is[*link.NetworkError](err):
		e.Code = CodeBadLink
	}
	return e
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// diskFull does not go by the text of a refusal, which may be about a relay's disk.
func diskFull(err error) bool {
	return syserr.DiskFull(err) && (is[syscall.Errno](err) || fault.CodeOf(err) == "" && protocol.CodeOf(err) == "")
}

// describe returns the message that a user would be shown for err, or "" for nil.
func describe(err error) string {
	if err == nil {
		return ""
	}
	return public(err).Error()
}
