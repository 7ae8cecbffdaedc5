package console

import (
	"cmp"
	"context"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// Ask puts a question, and returns the answer. Whatever arrives meanwhile is told afterwards.
func (c *Console) Ask(question string) (string, error) {
	c.Say("%s", question)
	if err := c.await(); err != nil {
		return "", err
	}
	answer := strings.TrimSpace(c.ahead[0])
	c.ahead = c.ahead[1:]
	if strings.EqualFold(answer, "/quit") {
		return "", ErrQuit
	}
	return answer, nil
}

// AskPasted is ask for an answer that may have been wrapped over several lines.
func (c *Console) AskPasted(question string) (string, error) {
	answer, err := c.Ask(question)
	if answer != "" {
		answer = strings.Join(append([]string{answer}, c.pastedRest()...), "\n")
	}
	return answer, err
}

// pastedRest returns the lines that were pasted together with the last answer.
func (c *Console) pastedRest() []string {
	if c.terminal {
		return c.TakeLines()
	}
	return nil
}

// Required returns what followed a command, or asks for it. An empty answer is [ErrDeclined].
func (c *Console) Required(arg, question string) (_ string, err error) {
	if arg == "" {
		arg, err = c.AskPasted(question + " An empty line cancels.")
	}
	if err == nil && arg == "" {
		err = ErrDeclined
	}
	return arg, err
}

// Confirm asks until the answer is yes or no. It returns [ErrDeclined] for no, or an empty line.
func (c *Console) Confirm(question string) error {
	for {
		answer, err := c.Ask(question + " Yes or no?")
		switch strings.ToLower(answer) {
		case "y", "yes":
			return nil
		case "", "n", "no":
			return cmp.Or(err, ErrDeclined)
		}
	}
}

// AskSecret is ask without echo, and without trimming.
func (c *Console) AskSecret(question string) (string, error) {
	if !c.terminal || len(c.ahead) > 0 {
		c.Say("%s", question)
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
func (c *Console) readRaw() (string, error) {
	const ctrlC, ctrlD, ctrlU, backspace, rubout = 3, 4, 21, 8, 127
	var typed []byte
	for {
		var chunk string
		select {
		case chunk = <-c.Input:
		case <-c.done:
		}
		if chunk == "" {
			return "", ErrQuit
		}
		for _, b := range []byte(chunk) {
			switch b {
			case '\r', '\n':
				return string(typed), nil
			case ctrlC, ctrlD:
				return "", ErrQuit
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

// UntilTyped runs a call that may take long. An empty line typed at a terminal ends it with
// [ErrDeclined]; any other waits its turn.
func (c *Console) UntilTyped(ctx context.Context, call func(context.Context) error) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error)
	go func() { done <- call(running) }()
	input := c.Input
	if !c.terminal {
		input = nil
	}
	for {
		select {
		case err := <-done:
			if err != nil && running.Err() != nil {
				return ErrDeclined
			}
			return err
		case chunk := <-input:
			input = nil
			if strings.TrimSpace(chunk) == "" {
				stop()
			} else if err := c.Feed(chunk, true); err != nil {
				c.Say("Error: %v.", err)
			}
		}
	}
}
