package command

import (
	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
)

// addHelp gives cobra's own commands examples, and the exit code of a mistake.
func addHelp(root *cobra.Command) {
	help := cli.Define("help [COMMAND]", "Explain a command.", "godwit help send\ngodwit help contact add",
		func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args)
			if len(rest) > 0 {
				return cli.UnknownCommand(cmd, rest[0])
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		})
	help.Args = cobra.ArbitraryArgs
	root.SetHelpCommand(help)

	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(godwit completion bash)"
	completion.Args = cli.CheckArgs
	completion.RunE = func(cmd *cobra.Command, _ []string) error {
		return cli.UsageError(cmd, "completion needs the name of a shell")
	}
	for _, shell := range completion.Commands() {
		shell.Example, shell.Args = "  "+shell.CommandPath()+" > godwit-completion", cli.CheckArgs
	}
}
