package tor

import (
	"bytes"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/godwit-im/godwit/internal/inert"
)

const (
	keptComplaints = 3
	maxComplaint   = 400 // characters
)

var (
	complaintLine = regexp.MustCompile(`\[(?:warn|err)\] (.*)`)
	// routine matches warnings that never explain a failure.
	routine = regexp.MustCompile(`running Tor as root|TestingTorNetwork is set|You have used DirAuthority|see warnings above|^Problem bootstrapping|connections? (have failed|died in state)`)
	// secret matches onion addresses and keys.
	secret = regexp.MustCompile(`(?i)[a-z0-9+/]{56,}=*(\.onion)?`)
)

// output takes what tor prints, logs it, and keeps its latest complaints.
type output struct {
	log *slog.Logger

	mu         sync.Mutex
	partial    []byte
	complaints []string
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.partial = append(o.partial, p...)
	for {
		line, rest, whole := bytes.Cut(o.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		o.take(strings.TrimSpace(string(line)))
		o.partial = rest
	}
}

// take keeps warnings, errors, and lines that are not from tor's log, such as the dynamic linker's.
func (o *output) take(line string) {
	if m := complaintLine.FindStringSubmatch(line); m != nil {
		line = m[1]
	} else if line == "" || strings.Contains(line, "[notice] ") {
		return
	}
	line = scrub(line)
	o.log.Debug("tor warns", "text", line)
	if !routine.MatchString(line) && !slices.Contains(o.complaints, line) {
		o.complaints = append(o.complaints[max(0, len(o.complaints)+1-keptComplaints):], line)
	}
}

// complaint returns the latest complaints in one line, or "".
func (o *output) complaint() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.complaints, " ")
}

// scrub makes tor's words fit for a log and a terminal.
func scrub(text string) string {
	text = inert.Line(secret.ReplaceAllString(text, "[scrubbed]"))
	if letters := []rune(text); len(letters) > maxComplaint {
		return string(letters[:maxComplaint]) + "…"
	}
	return text
}
