package mdns

import (
	"maps"
	"sync"
	"time"
)

// maxNonces bounds a slot's memory. It is more than the answers that the rate limit allows in one.
const maxNonces = 4096

// nonces remembers queries for as long as they would verify. The zero value is ready for use.
type nonces struct {
	mu     sync.Mutex
	bySlot map[int64]map[nonce]bool
}

// add reports whether a nonce is new and could be remembered.
func (s *nonces) add(n nonce, slot int64, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySlot == nil {
		s.bySlot = map[int64]map[nonce]bool{}
	}
	maps.DeleteFunc(s.bySlot, func(old int64, _ map[nonce]bool) bool { return old < slotAt(now)-slack })
	if s.bySlot[slot] == nil {
		s.bySlot[slot] = map[nonce]bool{}
	}
	seen := s.bySlot[slot]
	if seen[n] || len(seen) >= maxNonces {
		return false
	}
	seen[n] = true
	return true
}
