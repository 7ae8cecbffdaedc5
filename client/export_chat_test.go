package client_test

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func TestExport(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	plantHistory(alice, bob.ID, 450)
	const hostile = "a\x1b[2J\u202eb\n2026-01-01 00:00:00 Alice: forged\n# *big* <script>x</script> ![i](https://example.com/i)"
	first := bob.Deliver(alice.ID, hostile)
	sure(bob.Send(ctx, alice.ID, client.Outgoing{Text: "**bold** <img src=x> \\\\<b> ![i](https://example.com/i)\n```\nopen", Markdown: true, ReplyTo: first}))
	bob.Deliver(alice.ID, "last")
	wait.Until(t, "all have arrived", func() bool { return unreadOf(alice, t).Total == 3 })
	export := func(format client.ExportFormat) string {
		var out strings.Builder
		if n := sure(alice.Export(ctx, bob.ID, format, &out)); n != 453 || inert.Text(out.String()) != out.String() {
			t.Errorf("%s: %d entries, or it is unsafe to print", format, n)
		}
		return out.String()
	}

	text := export(client.ExportText)
	if starts := regexp.MustCompile(`(?m)^\d{4}-\S+ \S+ Bob`).FindAllString(text, -1); len(starts) != 453 || strings.Contains(text, "\n2026-01-01") ||
		!strings.Contains(text, "Bob (reply to Bob: a") || !strings.HasSuffix(text, " Bob: last\n") {
		t.Errorf("%d messages in:\n%s", len(starts), text[len(text)-500:])
	}

	var page bytes.Buffer
	alice.Must(goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(export(client.ExportMarkdown)), &page))
	for part, want := range map[string]int{
		"<h1>": 1, "<blockquote>": 453, "<strong>bold</strong>": 1, "# *big* &lt;script&gt;": 1, "<p>last</p>": 1, "<script": 0, "<img": 0, "<b>": 0,
	} {
		if got := strings.Count(page.String(), part); got != want {
			t.Errorf("the Markdown renders %q %d times, want %d", part, got, want)
		}
	}

	var m struct {
		Text string `json:"text"`
		From string `json:"from"`
	}
	if alice.Must(json.Unmarshal([]byte(strings.Split(export(client.ExportJSON), "\n")[450]), &m)); m.Text != hostile || m.From != bob.ID {
		t.Errorf("JSON gave %+v", m)
	}
	_, err := alice.Export(ctx, bob.ID, "pdf", &page)
	wantError(t, err, client.CodeBadInput, "pdf")
	_, err = alice.Export(ctx, "nobody", client.ExportText, &page)
	wantError(t, err, client.CodeNotFound, "no such chat")
}
