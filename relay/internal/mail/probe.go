package mail

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	// parked holds the lanes that wait for a relay, by that relay and the lane.
	parked = relaystore.Table[protocol.None]("parked")
	// noRelay stands in for the relay of lanes that wait for a route.
	noRelay = protocol.RelayID("")

	// lookupsPerProbe bounds the recipients whose routes one probe refreshes.
	lookupsPerProbe = 8
)

func parkedKey(relay protocol.RelayID, lane string) string { return string(relay) + "/" + lane }

func parkedLane(key string) string {
	_, lane, _ := strings.Cut(key, "/")
	return lane
}

func parkedRecipient(key string) protocol.AccountID {
	to, _, _ := strings.Cut(parkedLane(key), "/")
	return protocol.AccountID(to)
}

func unpark(tx relaystore.Tx, lanes []relaystore.Keyed[protocol.None]) (err error) {
	for _, l := range lanes {
		err = errors.Join(err, parked.Delete(tx, l.Key), deliveries.Schedule(tx, parkedLane(l.Key), time.Time{}))
	}
	return err
}

// routeChanged fires the deliveries that waited for the account's old route.
func (s *Service) routeChanged(tx relaystore.Tx, c routes.Change) error {
	for _, relay := range []protocol.RelayID{noRelay, c.Old.Relay} {
		lanes, err := parked.Scan(tx, relaystore.Keys{Prefix: parkedKey(relay, string(c.Account)+"/")})
		if err := errors.Join(err, unpark(tx, lanes)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) parkedLanes(ctx context.Context, keys relaystore.Keys) ([]relaystore.Keyed[protocol.None], error) {
	return core.View(ctx, s.Store, func(r relaystore.Reader) ([]relaystore.Keyed[protocol.None], error) { return parked.Scan(r, keys) })
}

// unparkAll fires the deliveries parked under a prefix.
func (s *Service) unparkAll(ctx context.Context, prefix string) error {
	for keys := (relaystore.Keys{Prefix: prefix, Limit: core.SweepSize}); ; {
		lanes, err := s.parkedLanes(ctx, keys)
		if len(lanes) == 0 {
			return err
		}
		var recipients []string
		for _, l := range lanes {
			recipients, keys.After = append(recipients, string(parkedRecipient(l.Key))), l.Key
		}
		if err := s.Store.Update(ctx, recipients, func(tx relaystore.Tx) error { return unpark(tx, lanes) }); err != nil {
			return err
		}
	}
}

// probes has one timer for each unreachable relay, however many lanes wait for it.
type probes struct {
	mu      sync.Mutex
	running map[protocol.RelayID]*probe
	done    sync.WaitGroup
}

type probe struct {
	nudge worker.Nudge
	// joined says that a lane was parked since the probe last looked.
	joined bool
}

func (p *probes) waitingFor(relay protocol.RelayID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running[relay] != nil
}

func (p *probes) nudge(relay protocol.RelayID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running := p.running[relay]; running != nil {
		running.nudge.Send()
	}
}

// forget waits for the probes, whose context has ended.
func (p *probes) forget() {
	p.done.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.running)
}

// end removes a probe that found no lane waiting, unless one has just joined.
func (p *probes) end(relay protocol.RelayID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if running := p.running[relay]; running.joined {
		running.joined = false
		return false
	}
	delete(p.running, relay)
	return true
}

// startProbe is called after a lane is parked.
func (s *Service) startProbe(ctx context.Context, relay protocol.RelayID) {
	s.probes.mu.Lock()
	defer s.probes.mu.Unlock()
	p := s.probes.running[relay]
	if p == nil {
		p = &probe{nudge: worker.NewNudge()}
		s.probes.running[relay] = p
		s.probes.done.Go(func() { s.probe(ctx, relay, p.nudge) })
	} else {
		p.joined = true
	}
	if s.mesh.IsConnected(relay) {
		p.nudge.Send()
	}
}

// probe dials a relay until it answers or nothing waits for it. Each pause is a
// quarter of the outage so far. As the recipients may have left, it also looks
// for their routes, a few at a time.
func (s *Service) probe(ctx context.Context, relay protocol.RelayID, nudge worker.Nudge) {
	keys := relaystore.Keys{Prefix: parkedKey(relay, ""), Limit: lookupsPerProbe}
	for since := time.Now(); nudge.Wait(ctx, worker.Jitter(min(max(time.Since(since)/4, firstRetry), longestRetry))); {
		lanes, err := s.parkedLanes(ctx, keys)
		if len(lanes) == 0 && keys.After != "" {
			keys.After = ""
			lanes, err = s.parkedLanes(ctx, keys)
		}
		if err == nil && len(lanes) == 0 && s.probes.end(relay) {
			return
		}
		if len(lanes) == 0 {
			continue
		}
		if s.mesh.Reach(ctx, relay) == nil {
			if s.unparkAll(ctx, keys.Prefix) == nil && s.probes.end(relay) {
				return
			}
			continue
		}
		var lookups sync.WaitGroup
		for _, l := range lanes {
			keys.After = l.Key
			lookups.Go(func() { _, _ = s.routes.Refresh(ctx, parkedRecipient(l.Key), routes.Trusted) })
		}
		lookups.Wait()
	}
}
