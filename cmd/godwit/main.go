// Godwit is an end-to-end-encrypted messenger for the terminal, and the relay that it talks to.
// Run it with no arguments to open the screen, or see "godwit help".
package main

import (
	"os"

	"github.com/godwit-im/godwit/cmd/godwit/internal/command"
)

func main() { os.Exit(command.Main()) }
