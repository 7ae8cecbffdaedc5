package tor

import (
	"cmp"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// stuckAfter is how long the bootstrap may stand still before State says so.
const stuckAfter = 20 * time.Second

// progress is how far tor has got in joining its network.
type progress struct {
	percent int
	phase   string
	warning string // why the latest try at this step failed
	serious bool   // tor thinks that the user should hear of it
}

// stuck explains a bootstrap that stands still. complaint is what tor has printed.
func (p progress) stuck(complaint string) error {
	return fmt.Errorf("tor is stuck at %d%% (%s): %s; check the connection, and where Tor is blocked name a file of bridges in the setting torrc",
		p.percent, p.phase, cmp.Or(complaint, p.warning, "the Tor network does not answer"))
}

// bootstrap follows tor's BOOTSTRAP events.
type bootstrap struct {
	changed signal

	mu  sync.Mutex
	now progress
}

func (b *bootstrap) note(event map[string]string) {
	percent, _ := strconv.Atoi(event["PROGRESS"])
	b.mu.Lock()
	if percent > b.now.percent {
		b.now = progress{percent: percent, phase: scrub(event["SUMMARY"])}
	}
	if warning := event["WARNING"]; warning != "" {
		b.now.warning = scrub(warning)
		b.now.serious = b.now.serious || event["RECOMMENDATION"] == "warn"
	}
	b.mu.Unlock()
	b.changed.fire()
}

func (b *bootstrap) progress() progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.now
	now.phase = cmp.Or(now.phase, phaseStarting)
	return now
}
