package files

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

func named(name, content string) protocol.ContentReference {
	return protocol.ContentReference{ContentType: contentType(name, []byte(content)), Hash: sha256.Sum256([]byte(content)), Size: int64(len(content))}
}

func TestNamesAreMadeSafe(t *testing.T) {
	for name, want := range map[string]string{
		"Bericht für 日本; \"1\".pdf":        "Bericht für 日本; _1_.pdf",
		"../../.profile":                   "profile",
		`..\..\evil.exe`:                   "evil.exe",
		"/etc/passwd":                      "passwd",
		"..":                               "file.txt",
		"-rf":                              "rf",
		"a\x1b[2Jb\nc\u202egpj.exe":        "a_[2Jb cgpj.exe",
		"Nul.txt":                          "_Nul.txt",
		"notes.txt:stream. ":               "notes.txt_stream",
		"caf\xe9":                          "caf_",
		strings.Repeat("日", 200) + ".jpeg": strings.Repeat("日", 65) + ".jpeg",
	} {
		ref := named(name, "text")
		if ref.URI = "https://example.com"; Name(ref) != want || ref.Check() != nil {
			t.Errorf("%q, sent as %s, becomes %q", name, ref.ContentType, Name(ref))
		}
	}
	if got := Name(protocol.ContentReference{ContentType: "IMAGE/PNG"}); got != "file.png" {
		t.Errorf("a file without a name is called %q", got)
	}
}

func TestSavingOverwritesNothing(t *testing.T) {
	dir, outside := filepath.Join(t.TempDir(), "new"), filepath.Join(t.TempDir(), "outside")
	save := func(content, want string) {
		t.Helper()
		path, err := Checked{Name: Name(named("../a.txt", content)), Size: int64(len(content)), Hash: sha256.Sum256([]byte(content))}.Save(dir, byteByByte(content))
		saved, _ := os.ReadFile(path)
		if err != nil || path != filepath.Join(dir, want) || string(saved) != content {
			t.Errorf("%s is saved as %s with %q: %v", content, path, saved, err)
		}
	}
	save("one", "a.txt")
	save("two", "a (2).txt")
	save("one", "a.txt")
	if err := os.Symlink(outside, filepath.Join(dir, "a (3).txt")); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	save("three", "a (4).txt")
	if _, err := os.Stat(outside); err == nil {
		t.Error("a link was followed out of the folder")
	}
}

func byteByByte(content string) func(int64) ([]byte, error) {
	return func(offset int64) ([]byte, error) { return []byte{content[offset]}, nil }
}

func TestWhatChangesAfterItsCheckIsNotSaved(t *testing.T) {
	dir := t.TempDir()
	_, err := Checked{Name: "a.txt", Size: 3, Hash: sha256.Sum256([]byte("one"))}.Save(dir, byteByByte("two"))
	if left, _ := os.ReadDir(dir); !errors.Is(err, errChanged) || len(left) > 0 {
		t.Errorf("the folder has %v: %v", left, err)
	}
}
