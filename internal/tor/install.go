package tor

import (
	"errors"
	"os/exec"
	"runtime"
)

// ErrMissing means that there is no tor on the PATH. Its text names the command that installs it.
var ErrMissing = errors.New("tor is not installed; install it with: " + installCommand(runtime.GOOS, onPath))

// Installed reports whether there is a tor on the PATH.
func Installed() bool { return onPath("tor") }

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func installCommand(goos string, has func(program string) bool) string {
	switch {
	case goos == "darwin":
		return "brew install tor"
	case goos == "windows":
		return "scoop install tor"
	case has("dnf"):
		return "sudo dnf install tor"
	case has("pacman"):
		return "sudo pacman -S tor"
	case has("zypper"):
		return "sudo zypper install tor"
	case has("apk"):
		return "sudo apk add tor"
	}
	return "sudo apt install tor"
}
