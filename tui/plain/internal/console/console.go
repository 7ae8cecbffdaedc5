// Package console reads and writes whole lines, and asks questions.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
)

// The ways in which a user ends something.
var (
	ErrQuit     = errors.New("the user has quit")
	ErrDeclined = errors.New("the user said no")
)

const (
	// burstGap is shorter than anybody takes between two lines, so lines that come faster are pasted.
	burstGap = 10 * time.Millisecond
	// terminalLine is where a Linux terminal stops taking a line, without a word.
	terminalLine = 4095
	// maxLine bounds a line that is not from a terminal.
	maxLine = 4 * client.MaxTextSize
)

// Console reads and writes lines.
type Console struct {
	done     <-chan struct{}
	out      io.Writer
	fd       int
	terminal bool
	// Input has what was typed or pasted at once. It is closed at the end.
	Input <-chan string
	// ahead holds whole lines that have not been acted on, and partial the start of the next.
	ahead   []string
	partial string
	// Broken is why output fails, if it does.
	Broken error
}

// New starts reading in, until that or ctx ends.
func New(ctx context.Context, in *os.File, out io.Writer) *Console {
	c := &Console{done: ctx.Done(), out: out, fd: descriptor(in)}
	c.terminal = term.IsTerminal(c.fd)
	chunks, input := make(chan string, 16), make(chan string, 16)
	c.Input = input
	go func() { // a read cannot be interrupted everywhere, so this may outlast the console
		defer close(chunks)
		for buffer := make([]byte, 16<<10); ; {
			n, err := in.Read(buffer)
			if n > 0 && !pass(ctx, chunks, string(buffer[:n])) || err != nil {
				return
			}
		}
	}()
	go func() {
		defer close(input)
		for burst := range chunks {
			for more := c.terminal; more; {
				var chunk string
				select {
				case chunk, more = <-chunks:
					burst += chunk
				case <-time.After(burstGap):
					more = len(chunks) > 0
				}
			}
			if !pass(ctx, input, burst) {
				return
			}
		}
	}()
	return c
}

// descriptor is File.Fd without making the file block.
func descriptor(file *os.File) (number int) {
	if raw, err := file.SyscallConn(); err != nil || raw.Control(func(fd uintptr) { number = int(fd) }) != nil {
		return -1
	}
	return number
}

func pass[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// Signal sends the terminal a control sequence that shows nothing in it.
func (c *Console) Signal(sequence string) {
	if c.Broken == nil {
		_, c.Broken = io.WriteString(c.out, sequence)
	}
}

// Say appends one line. Whatever is in it stays text, and on that line.
func (c *Console) Say(format string, args ...any) {
	if c.Broken == nil {
		_, c.Broken = io.WriteString(c.out, inert.Line(fmt.Sprintf(format, args...))+"\n")
	}
}

// Feed splits a piece of input into lines. ok is false at the end of input.
func (c *Console) Feed(chunk string, ok bool) error {
	if !ok && c.partial == "" {
		return ErrQuit
	} else if !ok {
		chunk = "\n"
	}
	lines := strings.Split(c.partial+chunk, "\n")
	last := lines[len(lines)-1]
	lines, c.partial = lines[:len(lines)-1], last[:min(len(last), maxLine)]
	for _, line := range lines {
		if c.terminal && len(line) == terminalLine {
			return &client.Error{
				Code: client.CodeBadInput, Message: "the terminal cut off a line at 4095 bytes, so nothing was done", Hint: "put in line breaks, or use the godwit send command",
			}
		}
	}
	for _, line := range lines {
		c.ahead = append(c.ahead, strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r"))
	}
	return nil
}

// TakeLines returns the next line, or all that were pasted together; or nil.
func (c *Console) TakeLines() (lines []string) {
	n := min(len(c.ahead), 1)
	if c.terminal {
		n = len(c.ahead)
	}
	if n > 0 {
		lines, c.ahead = c.ahead[:n], c.ahead[n:]
	}
	return lines
}

// await returns once there is a line.
func (c *Console) await() (err error) {
	for len(c.ahead) == 0 && err == nil {
		select {
		case chunk, ok := <-c.Input:
			err = c.Feed(chunk, ok)
		case <-c.done:
			err = ErrQuit
		}
	}
	return err
}
