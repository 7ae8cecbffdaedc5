package client

import "errors"

// Error is what every function here returns for a failure, but for a context's own error.
// Message and Hint may quote other people's text, such as a relay's refusal.
type Error struct {
	// Code is one of the Code constants. More may be added.
	Code string
	// Message says what happened, in one line that starts in lower case.
	Message string
	// Hint says what to do next, if there is something. It names no flag and no key.
	Hint string
}

func (e *Error) Error() string { return e.Message }

// ErrorCode returns the code of the [*Error] in err's chain, or "".
func ErrorCode(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Codes for input that was refused. Nothing has changed.
const (
	CodeBadInput         = "bad_input"
	CodeBadLink          = "bad_link" // damaged, of another kind, or for another network
	CodeExpiredLink      = "expired_link"
	CodeBadPhrase        = "bad_phrase"
	CodeEmptyMessage     = "empty_message"
	CodeTooLong          = "too_long"
	CodeCannotClean      = "cannot_clean" // a file may hold a position that cannot be removed; see [Attachment]
	CodeNotFound         = "not_found"    // no such chat, person, request or message; lists the candidates
	CodeAmbiguous        = "ambiguous"    // several match; lists them
	CodeNotAllowed       = "not_allowed"  // not possible in the present state, such as cancelling what was sent
	CodeNoAccount        = "no_account"
	CodeAccountExists    = "account_exists"
	CodePassphraseNeeded = "passphrase_needed"
	CodeWrongPassphrase  = "wrong_passphrase"
)

// Codes for the outcome of something that was tried.
const (
	CodeUnfinished  = "unfinished"   // stored, and it will go on: do not repeat it
	CodeRefused     = "refused"      // by the other side, with its reason
	CodeKeyConflict = "key_conflict" // [Outgoing.Key] was used for other content
)

// Codes for faults of this computer or of a relay.
const (
	CodeProfileLocked  = "profile_locked" // a second screen, or an owner that does not answer
	CodeProfileDamaged = "profile_damaged"
	CodeJournalLost    = "journal_lost" // the latest changes are missing; see [Options.AcceptLoss]
	CodeProfileNewer   = "profile_newer"
	CodeDiskFull       = "disk_full"
	CodeWrongClock     = "wrong_clock"
	CodeUnreachable    = "unreachable"
	CodeBadRelay       = "bad_relay" // it is not the relay in the link, or its answer does not verify
	CodeFailed         = "failed"    // any other
)
