package command

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	if cmd.Name() != "completion" {
		for _, child := range cmd.Commands() {
			walk(child, visit)
		}
	}
}

func readAll(t testing.TB, patterns ...string) string {
	var all strings.Builder
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all.Write(content)
		}
	}
	return all.String()
}

func TestEveryCommandIsInTheManualAndInAScript(t *testing.T) {
	commands := readAll(t, "../../../../docs/commands.md")
	scripts := readAll(t, "../../testdata/*.txtar")
	walk(Tree(), func(cmd *cobra.Command) {
		listed := regexp.MustCompile("`(godwit )?" + strings.TrimPrefix(cmd.CommandPath(), "godwit ") + "[ `]")
		if !listed.MatchString(commands) || !strings.Contains(scripts, cmd.CommandPath()) {
			t.Errorf("%s is missing from the manual or from the scripts", cmd.CommandPath())
		}
		page := commands
		if cmd.CommandPath() == "godwit relay serve" {
			page = readAll(t, "../../../../docs/relay.md")
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !strings.Contains(page, "--"+flag.Name) {
				t.Errorf("the manual lacks %s --%s", cmd.CommandPath(), flag.Name)
			}
		})
	})
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	invocation := regexp.MustCompile(`\bgodwit( [^|&<>)\n]*)?`)
	quoted := regexp.MustCompile(`"[^"]*"|'[^']*'`)
	walk(Tree(), func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, match := range invocation.FindAllStringSubmatch(quoted.ReplaceAllString(cmd.Example, "text"), -1) {
			target, args, _ := Tree().Find(strings.Fields(match[1]))
			err := target.ParseFlags(args)
			if err == nil {
				err = target.ValidateArgs(target.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", match[0], err)
			}
		}
	})
}
