package protocol

import (
	"strings"
	"unicode"
)

// Limits on user text, in UTF-8 bytes.
const (
	MaxNameSize = 256
	MaxNoteSize = 1024
	maxBioSize  = 2048
)

// Blank reports whether text is empty or made only of Unicode White_Space.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.Is(unicode.White_Space, r) })
}

// CheckText refuses text that is blank or longer than limit bytes.
func CheckText(name, text string, limit int) error {
	if len(text) > limit {
		return Errorf(BadRequest, "%s has %d bytes; the limit is %d", name, len(text), limit)
	}
	if Blank(text) {
		return Errorf(BadRequest, "%s is blank", name)
	}
	return nil
}

// CheckOptionalText is [CheckText] for a field that may also be the empty string.
func CheckOptionalText(name, text string, limit int) error {
	if text == "" {
		return nil
	}
	return CheckText(name, text, limit)
}

// checkToken holds a challenge or a session token to 1-256 visible ASCII characters.
func checkToken(name, text string) error {
	if text == "" || len(text) > 256 || strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' }) {
		return Errorf(BadRequest, "%s must be 1 to 256 visible ASCII characters", name)
	}
	return nil
}

// First returns the first error that is not nil.
func First(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Require returns a bad_request error with this message unless ok.
func Require(ok bool, message string) error {
	if ok {
		return nil
	}
	return &Error{Code: BadRequest, Message: message}
}

// Distinct reports whether no two items have the same key.
func Distinct[T any, K comparable](items []T, key func(T) K) bool {
	seen := make(map[K]bool, len(items))
	for _, item := range items {
		seen[key(item)] = true
	}
	return len(seen) == len(items)
}
