package tui

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestSearchFindsFilesAndTakesAFilterAlone(t *testing.T) {
	_, alice, others := friends(t, "Bob")
	path := filepath.Join(t.TempDir(), "quarterly-budget.pdf")
	alice.check(os.WriteFile(path, []byte("figures"), 0o600))
	must(others[0].c.SendFiles(t.Context(), alice.id, client.Outgoing{}, path))
	alice.await(func() bool { return alice.unread() == 1 })
	alice.sit().open("Notes")
	alice.do("\x06budget", "▤ quarterly-budget.pdf", "go there")
	alice.do("s", "Nothing found")
	alice.do(ctrlU+"from:Bob", "▤ quarterly-budget.pdf", "go there")
}
