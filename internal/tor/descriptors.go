package tor

import (
	"crypto/rand"
	"strings"
	"sync"
)

// descriptors is what one run of tor has learnt about onion services, by service ID.
type descriptors struct {
	changed signal

	mu       sync.Mutex
	services map[string]service
}

type service struct {
	uploads   int    // how many directories have taken our descriptor of it
	directory string // the last one that gave us its descriptor
	circuit   string // names the circuit that last reached it
}

func (d *descriptors) get(id string) service {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.services[id]
}

func (d *descriptors) update(id string, change func(*service)) {
	d.mu.Lock()
	s := d.services[id]
	change(&s)
	if d.services == nil {
		d.services = map[string]service{}
	}
	d.services[id] = s
	d.mu.Unlock()
	d.changed.fire()
}

// note takes in an HS_DESC event.
func (d *descriptors) note(action, id, directory string) {
	switch action {
	case "UPLOADED":
		d.update(id, func(s *service) { s.uploads++ })
	case "RECEIVED":
		d.update(id, func(s *service) { s.directory, _, _ = strings.Cut(directory, "~") })
	}
}

// newCircuit returns a name that no circuit has. Tor keeps streams with different names apart.
func newCircuit() string { return rand.Text() }
