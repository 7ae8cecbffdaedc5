// Package control is the private Unix socket through which commands reach the process that owns
// a profile or a relay's data folder. A connection carries one call at a time: a JSON request and
// a JSON answer, each of which a [Body] may follow.
// Whoever can open the socket is trusted, so it lies in a folder that only its owner can enter.
package control

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// maxPath is below every platform's limit on a socket's path, the lowest of which is 104 bytes.
const maxPath = 100

// socketPath returns where the socket for a data folder lies. It depends on no environment
// variable, as cron and a login shell must agree on it.
func socketPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "run", "control")
	if len(path) > maxPath {
		sum := sha256.Sum256([]byte(dir))
		path = filepath.Join(shortFolder(), fmt.Sprintf("%x", sum[:12]))
	}
	return path, nil
}
