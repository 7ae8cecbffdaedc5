package plain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
)

var (
	errQuit     = errors.New("the user has quit")
	errDeclined = errors.New("the user said no")
)

const (
	// burstGap is shorter than anybody takes between two lines, so lines that come faster are pasted.
	burstGap = 10 * time.Millisecond
	// terminalLine is where a Linux terminal stops taking a line, without a word.
	terminalLine = 4095
	// maxLine bounds a line that is not from a terminal.
	maxLine = 4 * client.MaxTextSize
)

// console reads and writes lines.
type console struct {
	done     <-chan struct{}
	out      io.Writer
	fd       int
	terminal bool
	// input has what was typed or pasted at once. It is closed at the end.
	input <-chan string
	// ahead holds whole lines that have not been acted on, and partial the start of the next.
	ahead   []string
	partial string
	// broken is why output fails, if it does.
	broken error
}

func newConsole(ctx context.Context, in *os.File, out io.Writer) *console {
	c := &console{done: ctx.Done(), out: out, fd: descriptor(in)}
	c.terminal = term.IsTerminal(c.fd)
	chunks, input := make(chan string, 16), make(chan string, 16)
	c.input = input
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

// say appends one line. Whatever is in it stays text, and on that line.
func (c *console) say(format string, args ...any) {
	if c.broken == nil {
		_, c.broken = io.WriteString(c.out, inert.Line(fmt.Sprintf(format, args...))+"\n")
	}
}

// take splits a piece of input into lines. ok is false at the end of input.
func (c *console) take(chunk string, ok bool) error {
	if !ok && c.partial == "" {
		return errQuit
	} else if !ok {
		chunk = "\n"
	}
	lines := strings.Split(c.partial+chunk, "\n")
	last := lines[len(lines)-1]
	lines, c.partial = lines[:len(lines)-1], last[:min(len(last), maxLine)]
	for _, line := range lines {
		if c.terminal && len(line) == terminalLine {
			return refusal("the terminal cut off a line at 4095 bytes, so nothing was done", "put in line breaks, or use the godwit send command")
		}
	}
	for _, line := range lines {
		c.ahead = append(c.ahead, strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r"))
	}
	return nil
}

// takeAhead returns the next line, or all that were pasted together; or nil.
func (c *console) takeAhead() (lines []string) {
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
func (c *console) await() (err error) {
	for len(c.ahead) == 0 && err == nil {
		select {
		case chunk, ok := <-c.input:
			err = c.take(chunk, ok)
		case <-c.done:
			err = errQuit
		}
	}
	return err
}

// ask puts a question, and returns the answer. Whatever arrives meanwhile is told afterwards.
func (c *console) ask(question string) (string, error) {
	c.say("%s", question)
	if err := c.await(); err != nil {
		return "", err
	}
	answer := strings.TrimSpace(c.ahead[0])
	if c.ahead = c.ahead[1:]; strings.EqualFold(answer, "/quit") {
		return "", errQuit
	}
	return answer, nil
}

// askPasted is ask for an answer that may have been wrapped over several lines.
func (c *console) askPasted(question string) (string, error) {
	answer, err := c.ask(question)
	if answer != "" {
		answer = strings.Join(append([]string{answer}, c.pastedRest()...), "\n")
	}
	return answer, err
}

// pastedRest returns the lines that were pasted together with the last answer.
func (c *console) pastedRest() []string {
	if c.terminal {
		return c.takeAhead()
	}
	return nil
}

// needed returns what followed a command, or asks for it. An empty answer is [errDeclined].
func (c *console) needed(arg, question string) (_ string, err error) {
	if arg == "" {
		arg, err = c.askPasted(question + " An empty line cancels.")
	}
	if err == nil && arg == "" {
		err = errDeclined
	}
	return arg, err
}

// agrees asks until the answer is yes or no. An empty one is no.
func (c *console) agrees(question string) (bool, error) {
	for {
		answer, err := c.ask(question + " Yes or no?")
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "", "n", "no":
			return false, err
		}
	}
}

// confirm returns [errDeclined] unless the user agrees.
func (c *console) confirm(format string, args ...any) error {
	yes, err := c.agrees(fmt.Sprintf(format, args...))
	if !yes && err == nil {
		return errDeclined
	}
	return err
}

// askSecret is ask without echo, and without trimming.
func (c *console) askSecret(question string) (string, error) {
	if !c.terminal || len(c.ahead) > 0 {
		c.say("%s", question)
		if err := c.await(); err != nil {
			return "", err
		}
		answer := c.ahead[0]
		c.ahead = c.ahead[1:]
		return answer, nil
	}
	state, err := term.MakeRaw(c.fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(c.fd, state) //nolint:errcheck // a terminal that is gone needs no restoring
	if _, err := io.WriteString(c.out, question+" It is not shown.\r\n"); err != nil {
		return "", err
	}
	return c.readRaw()
}

// readRaw does the little line editing that a secret needs.
func (c *console) readRaw() (string, error) {
	const ctrlC, ctrlD, ctrlU, backspace, rubout = 3, 4, 21, 8, 127
	var typed []byte
	for {
		var chunk string
		select {
		case chunk = <-c.input:
		case <-c.done:
		}
		if chunk == "" {
			return "", errQuit
		}
		for _, b := range []byte(chunk) {
			switch b {
			case '\r', '\n':
				return string(typed), nil
			case ctrlC, ctrlD:
				return "", errQuit
			case ctrlU:
				typed = nil
			case backspace, rubout:
				_, size := utf8.DecodeLastRune(typed)
				typed = typed[:len(typed)-size]
			default:
				typed = append(typed, b)
			}
		}
	}
}
