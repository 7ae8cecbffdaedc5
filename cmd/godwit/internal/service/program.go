package service

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// Program returns the path of this program. That is the link by which it was started, if there is
// one: a package manager points it at each new version, and deletes the old.
func Program() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath(os.Args[0]); err == nil && sameFile(link, path) {
		return filepath.Abs(link)
	}
	return path, nil
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// lastingProgram is [Program], but copies one that "go run" has built and will delete.
func lastingProgram(folder string) (string, error) {
	path, err := Program()
	if err != nil || !regexp.MustCompile(`/go-build\d*/`).MatchString(filepath.ToSlash(path)) {
		return path, err
	}
	original, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer original.Close()
	kept := programCopy(folder)
	if err := wholefile.Replace(kept, func(w io.Writer) error {
		_, err := io.Copy(w, original)
		return err
	}); err != nil {
		return "", err
	}
	return kept, os.Chmod(kept, 0o700)
}

func programCopy(folder string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(folder, "godwit.exe")
	}
	return filepath.Join(folder, "godwit")
}
