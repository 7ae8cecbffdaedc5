//go:build unix

package term

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

// CanSuspend reports whether [Suspend] works on this system.
const CanSuspend = true

func enableEscapes(*os.File) (restore func(), err error) { return func() {}, nil }

// watchSize calls resized after each change of size from now until ctx ends.
func watchSize(ctx context.Context, _ *tty, resized func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-signals:
				resized()
			case <-ctx.Done():
				return
			}
		}
	}()
}

// stopProcess stops the job as Ctrl+Z would, and returns once it is resumed.
// Without a shell that could resume it the system discards the signal, hence
// the time limit.
func stopProcess() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	_ = syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-resumed:
	case <-time.After(250 * time.Millisecond):
	}
}

// guardScript waits for a crash report on descriptor 3, restores the terminal,
// and prints the report where it can be read. If the process dies without a
// word it was killed, and its shell restores the line settings by itself.
const guardScript = `trap '' TTOU INT TERM
if IFS= read -r first <&3; then
	stty sane; printf '%s%s\n' "$1" "$first"; cat <&3
else
	printf %s "$1"
fi`

// guardAgainstCrash restores the terminal if any goroutine panics. No deferred
// call runs then, so the job falls to a small process that the runtime hands its
// crash report. The report lists every goroutine and the pipe is kept small, so
// that the dying process waits for the guard instead of racing it to the prompt.
// Where the guard cannot start, the screen runs without it.
func guardAgainstCrash(in, out *os.File) (dismiss func()) {
	r, w, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer r.Close()
	guard := exec.Command("/bin/sh", "-c", guardScript, "godwit-terminal-guard", leaveScreen)
	guard.Stdin, guard.Stdout, guard.ExtraFiles = in, out, []*os.File{r}
	if guard.Start() != nil {
		w.Close()
		return func() {}
	}
	shrinkPipe(w)
	debug.SetTraceback("all")
	_ = debug.SetCrashOutput(w, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_ = guard.Process.Kill()
		_ = guard.Wait()
		w.Close()
	}
}
