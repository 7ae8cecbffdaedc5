package backup

import (
	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
)

// Phrase returns "godwit phrase".
func Phrase(env *cli.Env) *cobra.Command {
	return cli.Define("phrase", `Print the 24 recovery words.

They are the only way back into the account if this computer is lost, and
whoever has them can take it over. The passphrase is needed even while the
screen is open.`, "godwit phrase", func(cmd *cobra.Command, _ []string) error {
		return env.WithPassphrase(cmd.Context(), func(c *client.Client, passphrase string) error {
			words, err := c.Phrase(cmd.Context(), passphrase)
			if err != nil {
				return err
			}
			env.Out.Result(struct {
				Phrase string `json:"phrase"`
			}{words}, words)
			env.Out.Advise("Keep these words on paper. Whoever has them can take the account over.")
			return nil
		})
	})
}
