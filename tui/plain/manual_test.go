package plain

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/tui/internal/words"
)

var update = flag.Bool("update", false, "rewrite the tables of commands in the manual")

func TestManualListsTheCommands(t *testing.T) {
	const path, firstTable = "../../docs/plain.md", "| Chats |"
	var tables []string
	for _, topic := range topics() {
		table := "| " + words.Capital(topic.name) + " | |\n|---|---|\n"
		for _, c := range topic.commands {
			table += fmt.Sprintf("| `%s` | %s |\n", strings.TrimSpace("/"+c.name+" "+c.arg), c.help)
		}
		tables = append(tables, table)
	}
	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(manual), firstTable)
	if want := prose + strings.Join(tables, "\n"); *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if string(manual) != want {
		err = fmt.Errorf("%s is out of date: run this test with -update", path)
	}
	if err != nil {
		t.Error(err)
	}
}
