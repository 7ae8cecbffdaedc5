//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const moduleRoot = "../.."

// binDir is outside the checkout, and so is every folder that the binary runs in.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "godwit-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var install = sync.OnceValue(func() error {
	// The test cache knows only the files that a test looks at, so look at the program's sources.
	err := filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	cmd := exec.Command("go", "install", "./cmd/godwit")
	cmd.Dir, cmd.Env = moduleRoot, append(os.Environ(), "GOBIN="+binDir)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go install: %w\n%s", err, output)
	}
	return nil
})
