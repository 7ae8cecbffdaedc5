// Package input reads what a user hands to a command: links, files, secrets, messages and durations.
// Every read is bounded, and ends with its context. Its errors are [*client.Error] values.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol/link"
)

// Link returns the text that a LINK argument stands for: standard input for "-", a file's content
// for "@FILE", and otherwise itself.
func Link(ctx context.Context, arg string) (text string, err error) {
	if path, isFile := strings.CutPrefix(arg, "@"); isFile {
		text, err = File(ctx, path, link.MaxText)
	} else if arg == "-" {
		text, err = Stdin(ctx, link.MaxText)
	} else {
		text = arg
	}
	text = strings.TrimSpace(text)
	if err == nil && text == "" {
		// An empty link would mean the embedded relay to some calls.
		err = &client.Error{Code: client.CodeBadLink, Message: "the link is empty"}
	}
	return text, err
}

// File returns the text of a file of at most limit bytes, saved as UTF-8, or as UTF-16 with a byte order mark.
func File(ctx context.Context, path string, limit int) (string, error) {
	return interruptible(ctx, func() (string, error) {
		file, err := os.Open(path)
		if err != nil {
			return "", unreadable(path, err)
		}
		defer file.Close()
		data, err := readAll(file, path, limit)
		return decode(data), err
	})
}

// Stdin is [File] for standard input.
func Stdin(ctx context.Context, limit int) (string, error) {
	return interruptible(ctx, func() (string, error) {
		data, err := readAll(os.Stdin, "standard input", limit)
		return decode(data), err
	})
}

func readAll(r io.Reader, name string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	if len(data) > limit {
		return nil, &client.Error{
			Code:    client.CodeTooLong,
			Message: fmt.Sprintf("%s has more than %d bytes, too many for what is expected here", name, limit),
			Hint:    "check that it is the right file",
		}
	}
	return data, nil
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("cannot read %q: %v", name, err), Hint: "check the path and its permissions"}
}

// decode drops a byte order mark, and converts UTF-16 that starts with one. Anything else is left as
// it is, valid or not.
func decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace what is invalid, and do not fail
	return string(text)
}

// interruptible gives up on a blocking read when ctx ends. The read itself lasts until the process exits.
func interruptible[T string | []string](ctx context.Context, read func() (T, error)) (none T, _ error) {
	type result struct {
		text T
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
