// Package fault is the error for a person: a stable code, what happened, and what to do.
package fault

import (
	"errors"
	"fmt"
)

// Code is a stable name for a kind of error. Package client documents each.
type Code = string

// The codes.
const (
	BadInput         = "bad_input"
	BadLink          = "bad_link"
	ExpiredLink      = "expired_link"
	BadPhrase        = "bad_phrase"
	EmptyMessage     = "empty_message"
	TooLong          = "too_long"
	CannotClean      = "cannot_clean"
	NotFound         = "not_found"
	Ambiguous        = "ambiguous"
	NotAllowed       = "not_allowed"
	NoAccount        = "no_account"
	AccountExists    = "account_exists"
	PassphraseNeeded = "passphrase_needed"
	WrongPassphrase  = "wrong_passphrase"
	Unfinished       = "unfinished"
	Refused          = "refused"
	KeyConflict      = "key_conflict"
	ProfileLocked    = "profile_locked"
	ProfileDamaged   = "profile_damaged"
	JournalLost      = "journal_lost"
	ProfileNewer     = "profile_newer"
	DiskFull         = "disk_full"
	WrongClock       = "wrong_clock"
	Unreachable      = "unreachable"
	BadRelay         = "bad_relay"
	Failed           = "failed"
	PhraseNeeded     = "phrase_needed"
)

// Error is what package client hands out, and what crosses a control socket.
type Error struct {
	Code    Code
	Message string
	Hint    string
	cause   error
}

// New returns an error. The format may wrap a cause with %w.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Try adds what the user can do about it.
func (e *Error) Try(hint string) *Error {
	e.Hint = hint
	return e
}

// From sets the cause without showing it.
func (e *Error) From(cause error) *Error {
	e.cause = cause
	return e
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// CodeOf returns the code of the [*Error] in err's chain, or "".
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}
