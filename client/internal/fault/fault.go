// Package fault is the engine's error for a person: a stable code, what happened, and what to do.
package fault

import (
	"errors"
	"fmt"
)

// Code is a stable name for a kind of error. Package client documents each.
type Code string

// The codes that the engine gives. Package client has more.
const (
	BadInput      Code = "bad_input"
	BadLink       Code = "bad_link"
	ExpiredLink   Code = "expired_link"
	TooLong       Code = "too_long"
	CannotClean   Code = "cannot_clean"
	NotFound      Code = "not_found"
	Ambiguous     Code = "ambiguous"
	NotAllowed    Code = "not_allowed"
	AccountExists Code = "account_exists"
	Unfinished    Code = "unfinished"
	Refused       Code = "refused"
	KeyConflict   Code = "key_conflict"
	ProfileNewer  Code = "profile_newer"
	DiskFull      Code = "disk_full"
	WrongClock    Code = "wrong_clock"
	Unreachable   Code = "unreachable"
	BadRelay      Code = "bad_relay"
	Failed        Code = "failed"
)

// Error is what package client hands out.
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
