package command

import (
	"strings"
	"testing"
)

func TestWhatStaysInTheProcessList(t *testing.T) {
	for line, want := range map[string]string{
		"init --name run --relay=LINK --json": "init --name --relay --json",
		"--profile work contact add LINK":     "--profile work contact add",
		"migrate LINK --profile":              "migrate --profile",
		"send run --secret -- --home x":       "send",
		"send --markdown Bob chats":           "send --markdown",
		"relay serve --database URL":          "relay serve --database",
		"godwit://a b":                        "",
	} {
		args := strings.Fields(line)
		var left []string
		for i, n := range shownLengths(Tree(), args) {
			if n > 0 {
				left = append(left, args[i][:n])
			}
		}
		if got := strings.Join(left, " "); got != want {
			t.Errorf("%s leaves %q, want %q", line, got, want)
		}
	}
}
