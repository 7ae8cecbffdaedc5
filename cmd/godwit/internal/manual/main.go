// Manual writes the manual pages and shell completion scripts that are packaged with godwit.
//
//	go run ./cmd/godwit/internal/manual DIR
//
// It is a program of its own so that godwit does not carry a Markdown-to-roff converter.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/godwit-im/godwit/cmd/godwit/internal/command"
)

// exitStatus goes on the main page.
const exitStatus = `

# EXIT STATUS
**0**
: Done.

**1**
: Failed, for a reason that no other status covers.

**2**
: Wrong usage or bad input. Nothing has changed.

**3**
: Stored but not finished. It goes on whenever Godwit runs; do not send it again.

**4**
: Refused by the other side.

**5**
: The key was used before for other content.
`

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(dir string) error {
	pages, scripts := filepath.Join(dir, "man"), filepath.Join(dir, "completions")
	if err := errors.Join(os.MkdirAll(pages, 0o755), os.MkdirAll(scripts, 0o755)); err != nil {
		return err
	}
	root := command.Tree()
	err := errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(scripts, "godwit.bash"), true),
		root.GenZshCompletionFile(filepath.Join(scripts, "_godwit")),
		root.GenFishCompletionFile(filepath.Join(scripts, "godwit.fish"), true),
	)
	prepare(root)
	root.Long += exitStatus
	return errors.Join(err, doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Godwit", Manual: "Godwit Manual"}, pages))
}

// prepare removes what only the terminal's help understands.
func prepare(cmd *cobra.Command) {
	cmd.DisableAutoGenTag = true
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage = strings.ReplaceAll(flag.Usage, "`", "") })
	for _, child := range cmd.Commands() {
		prepare(child)
	}
}
