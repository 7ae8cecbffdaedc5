package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// define returns a command. use is its synopsis, as in "send CHAT [TEXT]", which also decides how
// many arguments it takes. The first line of help is its summary.
func define(use, help, example string, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	summary, _, _ := strings.Cut(help, "\n")
	return &cobra.Command{
		Use:     use,
		Short:   strings.TrimSuffix(summary, "."),
		Long:    help,
		Example: "  " + strings.ReplaceAll(example, "\n", "\n  "),
		Args:    checkArgs,
		RunE:    run,
	}
}

// family returns a command that only holds others.
func family(name, help, example string, members ...*cobra.Command) *cobra.Command {
	cmd := define(name, help, example, func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		return usage(cmd, "%s needs one of: %s", name, strings.Join(names, ", "))
	})
	cmd.AddCommand(members...)
	return cmd
}

func checkArgs(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > 0 && cmd.HasSubCommands():
		return unknownCommand(cmd, args[0])
	case len(args) > len(names) && len(names) == 0:
		return usage(cmd, "%s takes no arguments", cmd.Name())
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return usage(cmd, "too many arguments for %s; put quotes around text that has spaces", cmd.Use)
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return usage(cmd, "%s is missing from %s", names[len(args)], cmd.Use)
	}
	return nil
}

// checkFlags also refuses an empty value, which usually is a script's unset variable: read as "not
// given" it would drop a passphrase or a --key, or put the account on the wrong relay.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.String() == "" && flag.Name != "note" && flag.Name != "description" {
			err = usage(cmd, "--%s is empty", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, required := flag.Annotations[cobra.BashCompOneRequiredFlag]; required && !flag.Changed {
			err = usage(cmd, "%s needs --%s", cmd.Name(), flag.Name)
		}
	})
	return err
}

func require(cmd *cobra.Command, flag string) {
	if err := cmd.MarkFlagRequired(flag); err != nil {
		panic(err)
	}
}

func usage(cmd *cobra.Command, format string, args ...any) error {
	return &client.Error{
		Code:    output.CodeUsage,
		Message: fmt.Sprintf(format, args...),
		Hint:    "see `" + cmd.CommandPath() + " --help`",
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	err := usage(parent, "%s has no command %.40q", parent.CommandPath(), name)
	parent.SuggestionsMinimumDistance = 2
	if similar := parent.SuggestionsFor(name); len(similar) > 0 && name != "" {
		return &client.Error{Code: output.CodeUsage, Message: err.Error(), Hint: "did you mean `" + parent.CommandPath() + " " + similar[0] + "`?"}
	}
	return err
}

// addHelp gives cobra's own commands examples, and the exit code of a mistake.
func addHelp(root *cobra.Command) {
	help := define("help [COMMAND]", "Explain a command.", "godwit help send\ngodwit help contact add",
		func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args)
			if len(rest) > 0 {
				return unknownCommand(cmd, rest[0])
			}
			cmd.InitDefaultHelpFlag()
			return cmd.Help()
		})
	help.Args = cobra.ArbitraryArgs
	root.SetHelpCommand(help)

	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(godwit completion bash)"
	completion.Args = checkArgs
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return usage(cmd, "completion needs the name of a shell") }
	for _, shell := range completion.Commands() {
		shell.Example, shell.Args = "  "+shell.CommandPath()+" > godwit-completion", checkArgs
	}
}
