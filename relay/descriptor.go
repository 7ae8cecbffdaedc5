package relay

import (
	"context"
	"crypto/tls"
	"slices"
	"time"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	descriptorLife    = 7 * 24 * time.Hour
	descriptorRenewal = 24 * time.Hour

	expiries = relaystore.Table[int64]("descriptor expiry")
)

// signedDescriptor is the descriptor with the TLS certificate for its addresses. It is replaced whole.
type signedDescriptor struct {
	descriptor  protocol.Descriptor
	certificate *tls.Certificate
}

func (r *Relay) descriptor() protocol.Descriptor { return r.signed.Load().descriptor }

// signDescriptor signs a descriptor and a certificate if there are none, if the relay's
// addresses have changed, or if the descriptor is a day old.
func (r *Relay) signDescriptor() (changed bool, err error) {
	r.signing.Lock()
	defer r.signing.Unlock()
	endpoints, expires := r.endpoints(), r.env.Now().Add(descriptorLife)
	if old := r.signed.Load(); old != nil {
		was := time.Unix(old.descriptor.ExpiresAt, 0)
		if slices.Equal(old.descriptor.Endpoints, endpoints) && expires.Sub(was) < descriptorRenewal {
			return false, nil
		}
		expires = r.nextExpiry(expires, was)
	}
	var next signedDescriptor
	capabilities := slices.DeleteFunc(slices.Clone(r.services.capabilities), func(name string) bool { return slices.Contains(r.cfg.Hooks.Without, name) })
	next.descriptor, err = protocol.NewDescriptor(r.env.Network, r.env.Key, endpoints, capabilities, expires)
	if err != nil {
		return false, badOption("the relay's addresses do not make a descriptor: %w", err)
	}
	var origins []string
	for _, endpoint := range next.descriptor.HTTPS() {
		origin, _ := protocol.Origin(endpoint) // NewDescriptor has checked it
		origins = append(origins, origin)
	}
	next.certificate, err = relaytls.Certificate(r.env.Key, mesh.Hosts(origins))
	if err != nil {
		return false, err
	}
	if own, err := protocol.Origin(r.ownEndpoint()); err == nil && r.cfg.embedded() {
		origins = append(origins, own)
	}
	r.env.API.SetOrigins(origins)
	r.signed.Store(&next)
	return true, nil
}

// nextExpiry returns an expiry for the descriptor that replaces one expiring at
// was. Peers tell the newer of two by that, so one that runs ahead of the clock
// is kept for the next start.
func (r *Relay) nextExpiry(wanted, was time.Time) time.Time {
	const key = "latest"
	latest, err := core.Update(context.Background(), r.env.Store, []string{identityKey}, func(tx relaystore.Tx) (int64, error) {
		stored, _, err := expiries.Get(tx, key)
		if ahead := max(stored, was.Unix()) + 1; err == nil && ahead > wanted.Unix() {
			return ahead, expiries.Put(tx, key, ahead)
		}
		return wanted.Unix(), err
	})
	if err != nil { // a full disk must not keep the relay at a dead address
		r.env.Log.Warn("the descriptor's expiry cannot be stored", "error", err)
	}
	return time.Unix(max(latest, wanted.Unix(), was.Unix()+1), 0)
}

// renew keeps the descriptor true, and shows a new one to other relays.
func (r *Relay) renew() error {
	changed, err := r.signDescriptor()
	if changed && r.services.mesh.Leading() {
		r.services.mesh.Transport().Reconnect()
	}
	return err
}

func (r *Relay) serveDescriptor(context.Context, *api.Call, protocol.None) (protocol.Descriptor, error) {
	var err error
	if r.env.Now().Unix() >= r.descriptor().ExpiresAt { // the machine has slept, or its clock was set
		err = r.renew()
	}
	return r.descriptor(), err
}

func (r *Relay) serveInfo(ctx context.Context, call *api.Call, _ protocol.None) (protocol.Info, error) {
	extension, err := core.View(ctx, r.env.Store, func(reader relaystore.Reader) (protocol.InfoExtension, error) {
		return r.services.accounts.Info(reader, call.Account)
	})
	extension.Embedded = r.cfg.embedded()
	return protocol.Info{
		RelayID: r.env.ID, Name: r.cfg.Name, ServerTime: r.env.Now().Unix(), Limits: r.services.limits, InfoExtension: extension,
	}, err
}
