package client

import "github.com/godwit-im/godwit/internal/fault"

// Error is what every function here returns for a failure, but for a context's own error.
// Message and Hint may quote other people's text, such as a relay's refusal.
//
//	Code    string // one of the Code constants, each its name in snake case; more may be added
//	Message string // what happened, in one line that starts in lower case
//	Hint    string // what to do next, if there is something; it names no flag and no key
type Error = fault.Error

// ErrorCode returns the code of the [*Error] in err's chain, or "".
func ErrorCode(err error) string { return fault.CodeOf(err) }

// Codes for input that was refused. Nothing has changed.
const (
	CodeBadInput         = fault.BadInput
	CodeBadLink          = fault.BadLink // damaged, of another kind, or for another network
	CodeExpiredLink      = fault.ExpiredLink
	CodeBadPhrase        = fault.BadPhrase
	CodeEmptyMessage     = fault.EmptyMessage
	CodeTooLong          = fault.TooLong
	CodeCannotClean      = fault.CannotClean // a file may hold a position that cannot be removed; see [Attachment]
	CodeNotFound         = fault.NotFound    // no such chat, person, request or message; lists the candidates
	CodeAmbiguous        = fault.Ambiguous   // several match; lists them
	CodeNotAllowed       = fault.NotAllowed  // not possible in the present state, such as cancelling what was sent
	CodeNoAccount        = fault.NoAccount
	CodeAccountExists    = fault.AccountExists
	CodePassphraseNeeded = fault.PassphraseNeeded
	CodeWrongPassphrase  = fault.WrongPassphrase
)

// Codes for the outcome of something that was tried.
const (
	CodeUnfinished  = fault.Unfinished  // stored, and it will go on: do not repeat it
	CodeRefused     = fault.Refused     // by the other side, with its reason
	CodeKeyConflict = fault.KeyConflict // [Outgoing.Key] was used for other content
)

// Codes for faults of this computer or of a relay.
const (
	CodeProfileLocked  = fault.ProfileLocked // an owner that does not answer
	CodeProfileDamaged = fault.ProfileDamaged
	CodeJournalLost    = fault.JournalLost // the latest changes are missing; see [Options.AcceptLoss]
	CodeProfileNewer   = fault.ProfileNewer
	CodeDiskFull       = fault.DiskFull
	CodeWrongClock     = fault.WrongClock
	CodeUnreachable    = fault.Unreachable
	CodeBadRelay       = fault.BadRelay // it is not the relay in the link, or its answer does not verify
	CodeFailed         = fault.Failed   // any other
)
