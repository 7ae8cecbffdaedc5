package input

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/godwit-im/godwit/client"
)

// maxRawMessage leaves room for a byte order mark and for CRLF, which do not count towards the limit.
const maxRawMessage = 2*client.MaxTextSize + 8

var errLongMessage = &client.Error{
	Code:    client.CodeTooLong,
	Message: fmt.Sprintf("the message is longer than the limit of %d bytes", client.MaxTextSize),
	Hint:    "send it in parts",
}

// Message reads all of r as one message, without the line breaks at its end. It guesses no
// encoding: a wrong guess would be sent to somebody.
func Message(ctx context.Context, r io.Reader) (string, error) {
	return interruptible(ctx, func() (string, error) {
		data, err := readAll(r, "standard input", maxRawMessage)
		if client.ErrorCode(err) == client.CodeTooLong {
			err = errLongMessage
		}
		return strings.TrimRight(string(data), "\r\n"), err
	})
}

// Lines yields each line of r as soon as it is complete, and stops after an error.
func Lines(ctx context.Context, r io.Reader) iter.Seq2[string, error] {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxRawMessage)
	next := func() (string, error) {
		switch {
		case scanner.Scan():
			return scanner.Text(), nil
		case scanner.Err() == nil:
			return "", io.EOF
		case errors.Is(scanner.Err(), bufio.ErrTooLong):
			return "", errLongMessage
		}
		return "", unreadable("standard input", scanner.Err())
	}
	return func(yield func(string, error) bool) {
		for {
			line, err := interruptible(ctx, next)
			if errors.Is(err, io.EOF) || !yield(line, err) || err != nil {
				return
			}
		}
	}
}
