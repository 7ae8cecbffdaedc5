package relay

import (
	"context"
	"sync"

	"github.com/godwit-im/godwit/protocol"
)

// Embedded is a relay that runs inside a client, for as long as that does. It
// dials only the relays that its accounts introduce.
type Embedded struct {
	relay *Relay
	close func() error
}

// Embed starts a relay on the data folder dir. It listens on loopback, or with
// lan on the local network too. It keeps its keys across starts, and its ports
// unless something else has taken them.
func Embed(dir string, lan bool) (*Embedded, error) {
	opts := Options{DataDir: dir}
	if lan {
		opts.Listen = "0.0.0.0:0"
	}
	return embed(opts)
}

func embed(opts Options) (*Embedded, error) {
	opts.Name, opts.embedded = "Embedded relay", true
	r, err := Open(opts)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Run(ctx) }()
	return &Embedded{r, sync.OnceValue(func() error {
		stop()
		return <-done
	})}, nil
}

// Link returns the link for the relay's own client. It admits accounts, and has
// the loopback address, which holds on whatever network the machine is. The
// descriptor has the addresses to give to others.
func (e *Embedded) Link() string {
	r := e.relay
	return r.identity.link(r.host.Key, endpointAt(hostPort{loopback, r.identity.Port}))
}

// Pending counts the messages not yet delivered and the routes not yet
// acknowledged by a pinned relay. It is 0 after Close.
func (e *Embedded) Pending() int {
	status, _ := e.relay.folder().status(context.Background(), protocol.None{}) // reading fails only after Close
	return status.Pending
}

// Close stops the relay. What is pending goes on at its next start.
func (e *Embedded) Close() error { return e.close() }
