package composer

import (
	"testing"

	"github.com/godwit-im/godwit/internal/prose"
)

func TestOnlyWhatIsMeantAsMarkdownIsSentSo(t *testing.T) {
	for text, want := range map[string]bool{
		"this is **it**.": true, "run `ls`": true, "```go\nx\n```": true, "_so_ good": true, "[here](https://a.example)": true,
		"2*3*4 and a_b_c": false, "# 1 fan\n- me": false, "rm *.go *.md": false, "<b>hi</b> :)": false, "__init__": false,
	} {
		if prose.IsMarkdown(text) != want {
			t.Errorf("%q: Markdown is %t", text, !want)
		}
	}
}
