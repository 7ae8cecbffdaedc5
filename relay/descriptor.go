package relay

import (
	"context"
	"crypto/tls"
	"slices"
	"time"

	"github.com/godwit-im/godwit/internal/relaytls"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/module"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	descriptorLife    = 7 * 24 * time.Hour
	descriptorRenewal = 24 * time.Hour

	expiries = relaystore.Table[int64]("descriptor expiry")
)

// face is how the relay presents itself. It is replaced whole.
type face struct {
	descriptor  protocol.Descriptor
	certificate *tls.Certificate
}

func (r *Relay) descriptor() protocol.Descriptor { return r.face.Load().descriptor }

// present signs a descriptor and a certificate if there are none, if the relay's
// addresses have changed, or if the descriptor is a day old.
func (r *Relay) present() (changed bool, err error) {
	r.presenting.Lock()
	defer r.presenting.Unlock()
	endpoints, expires := r.endpoints(), r.host.Now().Add(descriptorLife)
	if old := r.face.Load(); old != nil {
		was := time.Unix(old.descriptor.ExpiresAt, 0)
		if slices.Equal(old.descriptor.Endpoints, endpoints) && expires.Sub(was) < descriptorRenewal {
			return false, nil
		}
		expires = r.laterThanAll(expires, was)
	}
	var next face
	if next.descriptor, err = protocol.NewDescriptor(r.host.Network, r.host.Key, endpoints, r.host.Capabilities, expires); err != nil {
		return false, badOption("the relay's addresses do not make a descriptor: %w", err)
	}
	var origins []string
	for _, endpoint := range next.descriptor.HTTPS() {
		origin, _ := protocol.Origin(endpoint) // NewDescriptor has checked it
		origins = append(origins, origin)
	}
	if next.certificate, err = relaytls.Certificate(r.host.Key, mesh.Hosts(origins)); err != nil {
		return false, err
	}
	if own, err := protocol.Origin(r.ownEndpoint()); err == nil && r.cfg.embedded() {
		origins = append(origins, own)
	}
	r.host.API.SetOrigins(origins)
	r.face.Store(&next)
	return true, nil
}

// laterThanAll returns an expiry for the descriptor that replaces one expiring at
// was. Peers tell the newer of two by that, so one that runs ahead of the clock
// is kept for the next start.
func (r *Relay) laterThanAll(wanted, was time.Time) time.Time {
	const key = "latest"
	latest, err := module.Update(context.Background(), r.host.Store, []string{identityKey}, func(tx relaystore.Tx) (int64, error) {
		stored, _, err := expiries.Get(tx, key)
		if ahead := max(stored, was.Unix()) + 1; err == nil && ahead > wanted.Unix() {
			return ahead, expiries.Put(tx, key, ahead)
		}
		return wanted.Unix(), err
	})
	if err != nil { // a full disk must not keep the relay at a dead address
		r.host.Log.Warn("the descriptor's expiry cannot be stored", "error", err)
	}
	return time.Unix(max(latest, wanted.Unix(), was.Unix()+1), 0)
}

// renew keeps the descriptor true, and shows a new one to other relays.
func (r *Relay) renew() error {
	changed, err := r.present()
	if changed && r.mesh.Leading() {
		r.mesh.Transport().Reconnect()
	}
	return err
}

func (r *Relay) serveDescriptor(context.Context, *api.Call, protocol.None) (protocol.Descriptor, error) {
	var err error
	if r.host.Now().Unix() >= r.descriptor().ExpiresAt { // the machine has slept, or its clock was set
		err = r.renew()
	}
	return r.descriptor(), err
}

func (r *Relay) serveInfo(ctx context.Context, call *api.Call, _ protocol.None) (protocol.Info, error) {
	extension, err := module.View(ctx, r.host.Store, func(reader relaystore.Reader) (protocol.InfoExtension, error) {
		return r.accounts.Info(reader, call.Account)
	})
	extension.Embedded = r.cfg.embedded()
	return protocol.Info{
		RelayID: r.host.ID, Name: r.cfg.Name, ServerTime: r.host.Now().Unix(), Limits: r.host.Limits, InfoExtension: extension,
	}, err
}
