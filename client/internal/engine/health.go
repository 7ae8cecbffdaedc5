package engine

import (
	"sync"
	"time"
)

// Health is what the engine has lately found wrong or right, apart from its connections.
type Health struct {
	Online   bool
	LastSync time.Time
	// CommitErr and FetchErr are set while committing, or fetching from the home relay, fails.
	CommitErr, FetchErr error
}

type health struct {
	mu sync.Mutex
	Health
}

// Health returns the health now.
func (e *Engine) Health() Health {
	e.health.mu.Lock()
	defer e.health.mu.Unlock()
	return e.health.Health
}

func (h *health) setOnline() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Online = true
}

func (h *health) fetched(now time.Time, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.FetchErr = err; err == nil {
		h.LastSync = now.Truncate(time.Second)
	}
}

func (e *Engine) afterCommit(err error) {
	e.health.mu.Lock()
	e.health.CommitErr = err
	e.health.mu.Unlock()
	e.Committed.Fire()
}
