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

// maxRun is the most lines that [Lines] yields at once.
const maxRun = 64

// Lines yields the lines of r as soon as they are complete, together if they came together, and stops after an error.
func Lines(ctx context.Context, r io.Reader) iter.Seq2[[]string, error] {
	var run []string
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), maxRawMessage)
	scanner.Split(func(data []byte, atEOF bool) (taken int, token []byte, _ error) {
		for run = nil; len(run) < maxRun; {
			n, line, _ := bufio.ScanLines(data[taken:], atEOF) // which never fails
			if n == 0 {
				break
			}
			run, taken, token = append(run, string(line)), taken+n, data[:taken+n]
		}
		return taken, token, nil
	})
	next := func() ([]string, error) {
		switch {
		case scanner.Scan():
			return run, nil
		case scanner.Err() == nil:
			return nil, io.EOF
		case errors.Is(scanner.Err(), bufio.ErrTooLong):
			return nil, errLongMessage
		}
		return nil, unreadable("standard input", scanner.Err())
	}
	return func(yield func([]string, error) bool) {
		for {
			lines, err := interruptible(ctx, next)
			if errors.Is(err, io.EOF) || !yield(lines, err) || err != nil {
				return
			}
		}
	}
}
