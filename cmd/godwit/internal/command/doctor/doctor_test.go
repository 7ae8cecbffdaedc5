package doctor

import (
	"strings"
	"testing"
)

func TestJudgeTerminal(t *testing.T) {
	for _, test := range []struct {
		goos, term, lang string
		width            int
		ok               bool
		advice           string
	}{
		{"linux", "xterm", "en_GB.UTF-8", 80, true, ""},
		{"linux", "xterm", "C.utf8", 30, true, ""},
		{"linux", "xterm", "C", 80, true, "set LANG"},
		{"linux", "xterm", "C.UTF-8", 29, false, "at least 30×8"},
		{"linux", "dumb", "C.UTF-8", 80, false, "set TERM"},
		{"linux", "", "C.UTF-8", 80, false, "set TERM"},
		{"windows", "", "", 80, true, ""},
	} {
		env := map[string]string{"TERM": test.term, "LANG": test.lang}
		got := judgeTerminal(test.goos, func(name string) string { return env[name] }, test.width, 24)
		if got.OK != test.ok || !strings.Contains(got.Advice, test.advice) || test.advice == "" && got.Advice != "" {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}
