package command

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// shownFlags keep their values in the process list, so that processes can be told apart.
var shownFlags = []string{"home", "profile", "data", "config", "listen", "service"}

// Main runs the process's own command line, and returns the exit code. Any user can read that line
// in the process list, so first the links, names and text in it are wiped.
func Main() int {
	original := os.Args[1:]
	args := make([]string, len(original))
	for i, arg := range original {
		args[i] = strings.Clone(arg)
	}
	os.Args = append([]string{os.Args[0]}, args...)
	return run(args, func(root *cobra.Command) {
		for i, keep := range shownLengths(root, args) {
			wipe(original[i][keep:])
		}
	})
}

// shownLengths says how many bytes of each argument may stay: commands' and flags' names, and the values of shownFlags.
func shownLengths(cmd *cobra.Command, args []string) []int {
	shown := make([]int, len(args))
	last, _, _ := cmd.Find(args) // on an error, that is as far as it got
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		var flag *pflag.Flag
		if long, ok := strings.CutPrefix(name, "--"); ok {
			flag = last.Flag(long)
		}
		if flag == nil {
			if at := slices.IndexFunc(cmd.Commands(), func(sub *cobra.Command) bool { return sub.Name() == args[i] }); at >= 0 {
				cmd, shown[i] = cmd.Commands()[at], len(args[i])
			}
			continue
		}
		shown[i] = len(name)
		if !hasValue && flag.NoOptDefVal == "" {
			i++
		}
		if i < len(args) && slices.Contains(shownFlags, flag.Name) {
			shown[i] = len(args[i])
		}
	}
	return shown
}
