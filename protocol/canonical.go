package protocol

import (
	"bytes"
	"errors"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxInteger is the largest integer that protocol JSON may hold.
	MaxInteger = 1<<53 - 1

	maxDepth = 16 // the root is at depth 0
)

// Canonical returns the canonical form (RFC 8785) of one JSON value. It refuses duplicate
// names, invalid Unicode, trailing data, nesting deeper than 16 and numbers that are not
// safe integers in their shortest form.
func Canonical(data []byte) (Doc, error) { return canonical(data, nil) }

// canonical also lets checkNull, if it is given, refuse each null by its JSON pointer.
func canonical(data []byte, checkNull func(jsontext.Pointer) error) (Doc, error) {
	if doc := sortCompact(data, checkNull == nil); doc != nil {
		return doc, nil
	}
	return parseCanonical(data, checkNull)
}

func parseCanonical(data []byte, checkNull func(jsontext.Pointer) error) (Doc, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for done := false; !done; done = dec.StackDepth() == 0 {
		depth := dec.StackDepth()
		token, err := dec.ReadToken()
		if err != nil {
			return nil, syntaxError(err)
		}
		kind := token.Kind()
		switch {
		case depth > maxDepth && kind != '}' && kind != ']':
			return nil, Errorf(BadRequest, "JSON is nested deeper than %d", maxDepth)
		case kind == '0':
			if _, err := ParseInteger(token.String()); err != nil {
				return nil, err
			}
		case kind == 'n' && checkNull != nil:
			if err := checkNull(dec.StackPointer()); err != nil {
				return nil, err
			}
		}
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, Errorf(BadRequest, "invalid JSON: data follows the value")
	}
	value := jsontext.Value(data).Clone()
	if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
		return nil, syntaxError(err)
	}
	return Doc(value), nil
}

// syntaxError says where JSON is wrong without quoting it: it may be a decrypted message.
func syntaxError(err error) error {
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return Errorf(BadRequest, "invalid JSON: an object repeats a name")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Errorf(BadRequest, "invalid JSON at byte %d", syntax.ByteOffset)
	}
	return Errorf(BadRequest, "invalid JSON: it is empty or cut off")
}

// ParseInteger reads a safe integer in its shortest decimal form, the only number that JSON
// and query strings may hold.
func ParseInteger(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n > MaxInteger || n < -MaxInteger || strconv.FormatInt(n, 10) != text {
		return 0, Errorf(BadRequest, "a number is not a safe integer in its shortest form")
	}
	return n, nil
}
