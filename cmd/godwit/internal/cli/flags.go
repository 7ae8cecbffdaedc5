package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Choice is a flag's value that is one of a few words, in any letter case.
type Choice struct {
	Value   string
	Allowed []string
}

func (c *Choice) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(c.Allowed, text) {
		return fmt.Errorf("it is one of %s", strings.Join(c.Allowed, ", "))
	}
	c.Value = text
	return nil
}

func (c *Choice) String() string { return c.Value }
func (c *Choice) Type() string   { return strings.Join(c.Allowed, "|") }

// Positive is a flag's value that counts something.
type Positive int

func (p *Positive) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 {
		return errors.New("it is a whole number, at least 1")
	}
	*p = Positive(n)
	return nil
}

func (p *Positive) String() string { return strconv.Itoa(int(*p)) }
func (p *Positive) Type() string   { return "N" }

// IfGiven returns a flag's value, or nil if the flag was not given.
func IfGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// checkFlags refuses a missing flag, and an empty value, which usually is a script's unset variable: read as "not
// given" it would drop a passphrase or a --key, or put the account on the wrong relay.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" && flag.Name != "note" && flag.Name != "description" {
			err = UsageError(cmd, "--%s is empty", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, required := flag.Annotations[cobra.BashCompOneRequiredFlag]; required && !flag.Changed && !cmd.Flags().Changed("config") { // which may give it
			err = UsageError(cmd, "%s needs --%s", cmd.Name(), flag.Name)
		}
	})
	return err
}

// RequireFlag makes a flag one that must be given.
func RequireFlag(cmd *cobra.Command, flag string) {
	if err := cmd.MarkFlagRequired(flag); err != nil {
		panic(err)
	}
}
