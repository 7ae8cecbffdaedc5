//go:build unix

package env

import (
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	e := Env{"HOME=/h", "A_1=$x y", "EMPTY="}
	for path, want := range map[string]string{
		"~": "/h", "~/a": "/h/a", "$HOME/Saved": "/h/Saved", "${HOME}s/$A_1": "/hs/$x y", "a/~/$$HOME/c$/5$": "a/~/$HOME/c$/5$", "say": "say", "": "",
	} {
		if got, err := e.Expand(path); got != want || err != nil {
			t.Errorf("%q is %q, %v", path, got, err)
		}
	}
	for path, cause := range map[string]string{"$NONE/a": "$NONE", "$EMPTY/a": "$EMPTY", "${HOME/a": "${HOME", "~ann/a": "~ann"} {
		if got, err := e.Expand(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q is %q, %v", path, got, err)
		}
	}
}
