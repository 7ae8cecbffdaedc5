package doctor

import (
	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Log returns "godwit log".
func Log(env *cli.Env) *cobra.Command {
	return cli.Define("log", `Print the profile's log, oldest line first.

It is stored under the profile's keys, and can be read even when the profile will
not open. It holds no key or message, but may name accounts, groups and relays:
read it before you put it in a bug report.`,
		"godwit log\ngodwit log | tail -n 50",
		func(cmd *cobra.Command, _ []string) error {
			return env.WithOptions(cmd.Context(), cli.Offline, func(options client.Options) error {
				text, err := client.ReadLog(cmd.Context(), options)
				if err != nil {
					return err
				}
				for _, line := range text.Lines {
					env.Out.Result(struct {
						Line string `json:"line"`
					}{line}, line)
				}
				if text.Unreadable > 0 {
					env.Out.Advise("Left out %s: damaged, or under a key that is gone.", output.Count(text.Unreadable, "record"))
				} else if len(text.Lines) == 0 && !env.Out.JSON {
					env.Out.Advise("Nothing has been logged.")
				}
				return nil
			})
		})
}
