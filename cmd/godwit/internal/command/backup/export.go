package backup

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
)

// Export returns "godwit export".
func Export(env *cli.Env) *cobra.Command {
	format := cli.Choice{Value: string(client.ExportText), Allowed: []string{string(client.ExportText), string(client.ExportMarkdown), string(client.ExportJSON)}}
	cmd := cli.Define("export CHAT", "Print all of a chat, as text, Markdown or JSON. It is not encrypted.",
		"godwit export Bob > bob.txt\ngodwit export crew --format markdown > crew.md",
		lookup.WithChat(env, func(ctx context.Context, c *client.Client, chat string, _ []string) error {
			_, err := c.Export(ctx, chat, client.ExportFormat(format.Value), env.Out)
			if env.Out.Failed() != nil {
				return nil // the printer knows whether that is an error
			}
			return err
		}))
	cmd.Flags().Var(&format, "format", "the form of the output; --json also chooses json")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if env.Out.JSON && cmd.Flags().Changed("format") && format.Value != string(client.ExportJSON) {
			return cli.UsageError(cmd, "--json and --format %s contradict each other", format.Value)
		}
		if env.Out.JSON {
			format.Value = string(client.ExportJSON)
		}
		return nil
	}
	return cmd
}
