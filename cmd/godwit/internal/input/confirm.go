package input

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
)

// answers returns where a yes or no can come from: the keyboard, or else a pipe or file on standard input.
func answers() (*os.File, bool) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		return os.Stdin, true
	}
	return Terminal()
}

// CanConfirm reports whether [Confirm] has anyone to ask.
func CanConfirm() bool {
	_, ok := answers()
	return ok
}

// Confirm asks a question on standard error. Anything but yes is no.
func Confirm(ctx context.Context, question string) (bool, error) {
	from, ok := answers()
	if !ok {
		return false, nil
	}
	return confirm(ctx, from, question)
}

// ConfirmAtKeyboard is [Confirm] for a command whose standard input may be data, and so is no answer.
func ConfirmAtKeyboard(ctx context.Context, question string) (bool, error) {
	from, ok := Terminal()
	if !ok {
		return false, nil
	}
	return confirm(ctx, from, question)
}

func confirm(ctx context.Context, from *os.File, question string) (bool, error) {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, err := interruptible(ctx, func() (string, error) {
		lines := bufio.NewScanner(from)
		lines.Scan()
		return decode(lines.Bytes()), nil
	})
	if err != nil || !IsTerminal(from) {
		fmt.Fprintln(os.Stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}
