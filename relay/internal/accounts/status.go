package accounts

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	methodDeviceStatus = "device.status"
	notifyDeviceStatus = "device.status.changed"

	statusActive   = "active"
	statusInactive = "inactive"

	maxAskers = 64 // for each device
)

type deviceParams struct {
	Account protocol.AccountID `json:"account"`
	Device  protocol.DeviceID  `json:"device_id"`
}

type deviceStatus struct {
	Status    string `json:"status"`
	ExpiresAt int64  `json:"expires_at,omitzero"`

	resident bool // the answer is this relay's own
}

// Check implements [protocol.Checker].
func (d deviceStatus) Check() error {
	return protocol.Require(d.Status == statusActive && d.ExpiresAt > 0 || d.Status == statusInactive && d.ExpiresAt == 0,
		"status must be active with expires_at, or inactive")
}

// asker is a relay that may have a visitor's session for a device.
type asker struct {
	relay protocol.RelayID
	until time.Time
}

// DeviceChecker knows whether a device is still one of its account's, here or at another home, and
// passes on that one no longer is. It is safe for concurrent use.
type DeviceChecker struct {
	core.Env
	mesh      *mesh.Mesh
	routes    *routes.Table
	directory *Directory
	forwarder *Forwarder
	listeners []core.DeviceEnded

	// askers holds the relays that lately asked whether a device is current.
	askers   *lru.Cache[deviceParams, []asker]
	askersMu sync.Mutex
	// changes counts the hints that some device may have been removed.
	changes atomic.Int64
}

// NewDeviceChecker registers device.status for other relays. The listeners are told of each device that
// a home account drops, and of each visitor's device that its home confirms to be inactive.
func NewDeviceChecker(env core.Env, m *mesh.Mesh, table *routes.Table, directory *Directory, forwarder *Forwarder, listeners ...core.DeviceEnded) *DeviceChecker {
	c := &DeviceChecker{
		Env: env, mesh: m, routes: table, directory: directory, forwarder: forwarder, listeners: listeners,
		askers: newCache[deviceParams, []asker](),
	}
	mesh.Handle(m, methodDeviceStatus, c.serveDeviceStatus)
	mesh.Listen(m, notifyDeviceStatus, c.deviceStatusChanged)
	return c
}

func (c *DeviceChecker) localStatus(ctx context.Context, p deviceParams) (deviceStatus, error) {
	return atHome(ctx, c.directory, p.Account, func(_ relaystore.Reader, account Account) (deviceStatus, error) {
		if cert, ok := account.Current(c.Now())[p.Device]; ok {
			return deviceStatus{statusActive, cert.ExpiresAt, true}, nil
		}
		return deviceStatus{Status: statusInactive}, nil
	})
}

func (c *DeviceChecker) serveDeviceStatus(ctx context.Context, call mesh.Call, p deviceParams) (deviceStatus, error) {
	status, err := c.localStatus(ctx, p)
	if status.Status != statusActive {
		return status, err
	}
	now := c.Now()
	c.askersMu.Lock()
	askers, _ := c.askers.Get(p)
	askers = slices.DeleteFunc(slices.Clone(askers), func(a asker) bool { return a.relay == call.From || a.until.Before(now) })
	c.askers.Add(p, append(askers[max(0, len(askers)-maxAskers+1):], asker{call.From, now.Add(shortSession)}))
	c.askersMu.Unlock()
	return c.localStatus(ctx, p) // a removal just now did not know of this asker
}

// confirm asks a device's home whether it is current. If it is not, its
// sessions here end, and the error is device_unknown.
func (c *DeviceChecker) confirm(ctx context.Context, p deviceParams) (deviceStatus, error) {
	unknown := protocol.Errorf(protocol.DeviceUnknown, "the device is not one of the account's current devices")
	status, err := AskHome(ctx, c.forwarder, p.Account, methodDeviceStatus, protocol.MustEncode(p),
		func() (deviceStatus, error) { return c.localStatus(ctx, p) },
		func(deviceStatus) error { return nil })
	switch {
	case protocol.CodeOf(err) == protocol.RouteNotFound:
		return status, unknown
	case err != nil || c.Now().Unix() < status.ExpiresAt:
		return status, err
	}
	err = c.Store.Update(ctx, []string{string(p.Account)}, func(tx relaystore.Tx) error {
		return protocol.First(api.Revoke(tx, p.Account, p.Device), noteEnded(tx, p.Account, p.Device))
	})
	return status, protocol.First(err, unknown)
}

func (c *DeviceChecker) deviceStatusChanged(ctx context.Context, call mesh.Call, p deviceParams) error {
	known, err := c.routes.Stored(ctx, p.Account)
	if err != nil {
		return err
	}
	if home, _ := known.Home(c.Now()); home != call.From {
		return protocol.Errorf(protocol.Forbidden, "the sender is not the account's home")
	}
	c.changes.Add(1)
	_, err = c.confirm(ctx, p)
	return err
}

// endedDevices has a lane for each device of whose end the modules must hear.
const endedDevices = worker.Queue("ended devices")

func noteEnded(tx relaystore.Tx, account protocol.AccountID, device protocol.DeviceID) error {
	return endedDevices.Ensure(tx, relaystore.Task{Lane: string(account) + "/" + string(device)})
}

func (c *DeviceChecker) tellEnded(ctx context.Context, task relaystore.Task) error {
	account, device, _ := strings.Cut(task.Lane, "/")
	for _, fn := range c.listeners {
		if err := fn(ctx, protocol.AccountID(account), protocol.DeviceID(device)); err != nil {
			return err
		}
	}
	return c.Store.Update(ctx, []string{account}, func(tx relaystore.Tx) error { return endedDevices.Finish(tx, task) })
}

// The wake-ups of this package. Each is followed by an account.
const (
	wakeRemoved = "removed " // its data is a device that may be signed in elsewhere
	wakeMoved   = "moved "   // the new home may have other devices
)

// Run passes device changes on until ctx ends. Those for other relays are hints:
// if one is lost, [DeviceChecker.CheckVisitors] at that relay finds the change.
func (c *DeviceChecker) Run(ctx context.Context) {
	const workers, backlog = 8, 4096
	wakeups := make(chan relaystore.Wakeup, backlog)
	defer c.Store.Watch(func(w relaystore.Wakeup) {
		if strings.HasPrefix(w.Topic, wakeRemoved) || strings.HasPrefix(w.Topic, wakeMoved) {
			select {
			case wakeups <- w:
			default:
			}
		}
	})()
	var wg sync.WaitGroup
	wg.Go(func() { endedDevices.Run(ctx, c.Env, workers, c.tellEnded) })
	for range workers {
		wg.Go(func() {
			for {
				select {
				case w := <-wakeups:
					c.woken(ctx, w)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	wg.Wait()
}

func (c *DeviceChecker) woken(ctx context.Context, w relaystore.Wakeup) {
	ctx, cancel := context.WithTimeout(ctx, 3*mesh.ReachTimeout)
	defer cancel()
	if account, moved := strings.CutPrefix(w.Topic, wakeMoved); moved {
		c.changes.Add(1)
		devices, _ := core.View(ctx, c.Store, func(r relaystore.Reader) ([]protocol.DeviceID, error) {
			return c.API.SignedIn(r, protocol.AccountID(account))
		})
		for _, device := range devices {
			// The new home may take a moment to connect.
			for wait := time.Duration(0); worker.Nudge(nil).Wait(ctx, wait); wait = 2*wait + 100*time.Millisecond {
				if _, err := c.confirm(ctx, deviceParams{protocol.AccountID(account), device}); !protocol.CodeOf(err).Temporary() {
					break
				}
			}
		}
		return
	}
	p := deviceParams{protocol.AccountID(strings.TrimPrefix(w.Topic, wakeRemoved)), protocol.DeviceID(w.Data)}
	c.askersMu.Lock()
	askers, _ := c.askers.Get(p)
	c.askersMu.Unlock()
	var wg sync.WaitGroup
	for _, a := range askers {
		wg.Go(func() {
			_ = c.mesh.Transport().Notify(ctx, string(a.relay), peer.Request{Method: notifyDeviceStatus, Params: jsontext.Value(protocol.MustEncode(p))})
		})
	}
	wg.Wait()
}
