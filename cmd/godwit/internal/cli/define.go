package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// Define returns a command. use is its synopsis, as in "send CHAT [TEXT]", which also decides how
// many arguments it takes. The first line of help is its summary.
func Define(use, help, example string, run RunFunc) *cobra.Command {
	summary, _, _ := strings.Cut(help, "\n")
	return &cobra.Command{
		Use:     use,
		Short:   strings.TrimSuffix(summary, "."),
		Long:    help,
		Example: "  " + strings.ReplaceAll(example, "\n", "\n  "),
		Args:    CheckArgs,
		RunE:    run,
	}
}

// Parent returns a command that only holds others.
func Parent(name, help, example string, members ...*cobra.Command) *cobra.Command {
	cmd := Define(name, help, example, func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, member := range members {
			names = append(names, member.Name())
		}
		return UsageError(cmd, "%s needs one of: %s", name, strings.Join(names, ", "))
	})
	cmd.AddCommand(members...)
	return cmd
}

// CheckArgs holds the arguments to the command's synopsis.
func CheckArgs(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) > 0 && cmd.HasSubCommands():
		return UnknownCommand(cmd, args[0])
	case len(args) > len(names) && len(names) == 0:
		return UsageError(cmd, "%s takes no arguments", cmd.Name())
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return UsageError(cmd, "too many arguments for %s; put quotes around text that has spaces", cmd.Use)
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return UsageError(cmd, "%s is missing from %s", names[len(args)], cmd.Use)
	}
	return nil
}

// UsageError returns the error for a command line that is wrong.
func UsageError(cmd *cobra.Command, format string, args ...any) error {
	return &client.Error{
		Code:    output.CodeUsage,
		Message: fmt.Sprintf(format, args...),
		Hint:    "see `" + cmd.CommandPath() + " --help`",
	}
}

// UnknownCommand returns the error for a name that parent has no command for, with a guess if there is one.
func UnknownCommand(parent *cobra.Command, name string) error {
	err := UsageError(parent, "%s has no command %.40q", parent.CommandPath(), name)
	parent.SuggestionsMinimumDistance = 2
	if similar := parent.SuggestionsFor(name); len(similar) > 0 && name != "" {
		return &client.Error{Code: output.CodeUsage, Message: err.Error(), Hint: "did you mean `" + parent.CommandPath() + " " + similar[0] + "`?"}
	}
	return err
}
