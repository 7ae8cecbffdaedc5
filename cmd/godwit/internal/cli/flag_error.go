package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// FlagError returns the error for a flag that could not be read. Where it may have been meant as an
// argument, the hint says how to pass one that starts with a dash.
func FlagError(cmd *cobra.Command, err error) error {
	_, unknown := errors.AsType[*pflag.NotExistError](err)
	_, malformed := errors.AsType[*pflag.InvalidSyntaxError](err)
	if !unknown && !malformed || !cmd.HasParent() || !strings.Contains(cmd.Use, " ") {
		return UsageError(cmd, "%v", err)
	}
	return &client.Error{
		Code:    output.CodeUsage,
		Message: err.Error(),
		Hint:    "if that is text, put `--` before it and after any flags; see `" + cmd.CommandPath() + " --help`",
	}
}
