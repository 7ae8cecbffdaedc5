package plain

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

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

// untilTyped runs a call that may take long. An empty line typed at a terminal ends it with
// [errDeclined]; any other waits its turn.
func untilTyped[T any](ctx context.Context, c *console, call func(context.Context) (T, error)) (T, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var result T
	done := make(chan error)
	go func() {
		var err error
		result, err = call(running)
		done <- err
	}()
	input := c.input
	if !c.terminal {
		input = nil
	}
	for {
		select {
		case err := <-done:
			if err != nil && running.Err() != nil {
				err = errDeclined
			}
			return result, err
		case chunk := <-input:
			if input = nil; strings.TrimSpace(chunk) == "" {
				stop()
			} else if err := c.take(chunk, true); err != nil {
				c.say("Error: %v.", err)
			}
		}
	}
}
