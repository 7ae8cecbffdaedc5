// Package cli is what every command is built on: the global flags, opening the profile, the output,
// and the way to define a command.
package cli

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Env is one run of the program. Its flags have their values only once a command runs.
type Env struct {
	Out         *output.Printer
	ProfileName string
	Passphrase  input.Secret

	home         string
	timeout      input.Duration
	timeoutGiven bool
}

// AddFlags gives root the flags of every command, and has them read and checked before one runs.
func (env *Env) AddFlags(root *cobra.Command) {
	env.timeout = input.Duration(30 * time.Second)
	env.Passphrase = input.Secret{Name: "the profile's passphrase", Flag: "--passphrase-file"}
	flags := root.PersistentFlags()
	flags.StringVar(&env.home, "home", "", "keep settings, profiles and logs in `DIR` (or GODWIT_HOME)")
	flags.StringVar(&env.ProfileName, "profile", "", "use the profile `NAME` (or GODWIT_PROFILE; default \"default\")")
	flags.StringVar(&env.Passphrase.File, "passphrase-file", "", "read the passphrase from `FILE` (or GODWIT_PASSPHRASE_FILE)")
	flags.BoolVar(&env.Out.JSON, "json", false, "print one JSON object per line")
	flags.Var(&env.timeout, "timeout", "the longest wait for the network")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		env.ReadVariables()
		env.timeoutGiven = cmd.Flags().Changed("timeout")
		return checkFlags(cmd)
	}
}

// ReadVariables fills in, from environment variables, the flags that were not given.
func (env *Env) ReadVariables() {
	env.home = cmp.Or(env.home, os.Getenv("GODWIT_HOME"))
	env.ProfileName = cmp.Or(env.ProfileName, os.Getenv("GODWIT_PROFILE"), "default")
	env.Passphrase.File = cmp.Or(env.Passphrase.File, os.Getenv("GODWIT_PASSPHRASE_FILE"))
}
