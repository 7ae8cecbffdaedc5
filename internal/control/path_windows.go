package control

import (
	"os"
	"path/filepath"
)

func shortFolder() string { return filepath.Join(os.TempDir(), "godwit") }

// checkPrivate has nothing to add on Windows, where a user's folders inherit that user's access list.
func checkPrivate(string) error { return nil }
