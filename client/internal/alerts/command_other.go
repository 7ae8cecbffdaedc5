//go:build !unix

package alerts

import "os/exec"

func isolate(*exec.Cmd) {}
