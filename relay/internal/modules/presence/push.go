package presence

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/worker"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	addresses relaystore.Table[address] = "push.address" // by [device.key]
	// wakeups has a lane for each device, by [device.key], with at most one task.
	wakeups worker.Queue = "push"

	// wakeupBody is all that is ever posted.
	wakeupBody = "Godwit"
	// pushGap is the least time between two posts to one address.
	pushGap = 10 * time.Second
	// secondLook is when a device that seemed online is looked at again: by then a ping has shown whether it was.
	secondLook  = 45 * time.Second
	pushTimeout = 10 * time.Second
	maxTries    = 3
	pushers     = 16
)

type address struct {
	URL      string    `json:"url"`
	PostedAt time.Time `json:"posted_at,omitzero"`
}

type wakeup struct {
	Account protocol.AccountID `json:"account"`
	Device  protocol.DeviceID  `json:"device"`
	// Second is set once the device has been found online.
	Second bool `json:"second,omitzero"`
	Tries  int  `json:"tries,omitzero"`
}

func (w wakeup) device() device { return device{w.Account, w.Device} }

// scopes include the account, under which a new message replaces the task.
func (w wakeup) scopes() []string { return []string{w.device().key(), string(w.Account)} }

func (w wakeup) schedule(tx relaystore.Tx, due time.Time) error {
	return wakeups.Ensure(tx, relaystore.Task{Lane: w.device().key(), Due: due, Value: protocol.MustEncode(w)})
}

func (h *Service) setAddress(ctx context.Context, call *api.Call, p devicewire.PushParams) (protocol.None, error) {
	w := wakeup{Account: call.Account, Device: call.Device}
	key := w.device().key()
	return protocol.None{}, h.Store.Update(ctx, w.scopes(), func(tx relaystore.Tx) error {
		devices, err := h.accounts.Devices(tx, call.Account)
		old, _, readErr := addresses.Get(tx, key)
		switch _, current := devices[call.Device]; {
		case err != nil || readErr != nil:
			return protocol.First(err, readErr)
		case !current || p.Address == "":
			return addresses.Delete(tx, key)
		}
		return addresses.Put(tx, key, address{p.Address, old.PostedAt})
	})
}

// Appended implements [core.Appended]. Only a message marked notify wakes, and what the account's
// own devices send is no news to its user.
func (h *Service) Appended(tx relaystore.Tx, account protocol.AccountID, message protocol.Header, devices []protocol.DeviceID) error {
	if !message.Notify || message.From == account {
		return nil
	}
	wakeable, err := h.Wakeable(tx, account, devices)
	if err != nil {
		return err
	}
	return h.Wake(tx, account, wakeable)
}

// Wakeable returns those of an account's devices that have a push address.
func (h *Service) Wakeable(r relaystore.Reader, account protocol.AccountID, devices []protocol.DeviceID) (wakeable []protocol.DeviceID, _ error) {
	for _, id := range devices {
		_, found, err := addresses.Get(r, device{account, id}.key())
		if err != nil {
			return nil, err
		}
		if found {
			wakeable = append(wakeable, id)
		}
	}
	return wakeable, nil
}

// Wake has each of the devices woken, unless it is online. tx must lock the account.
func (h *Service) Wake(tx relaystore.Tx, account protocol.AccountID, devices []protocol.DeviceID) (err error) {
	for _, id := range devices {
		err = errors.Join(err, wakeup{Account: account, Device: id}.schedule(tx, time.Time{}))
	}
	return err
}

// RunPush posts the wake-ups that are due, until ctx ends.
func (h *Service) RunPush(ctx context.Context) {
	// A transport follows no redirect, and this one uses no proxy, so the guard sees every address.
	transport := &http.Transport{DialContext: h.dial, TLSHandshakeTimeout: addrguard.HandshakeTimeout, DisableKeepAlives: true, MaxResponseHeaderBytes: 16 << 10}
	wakeups.Run(ctx, h.Env, pushers, func(ctx context.Context, task relaystore.Task) error {
		var w wakeup
		if err := json.Unmarshal(task.Value, &w); err != nil {
			return err
		}
		to, err := core.Update(ctx, h.Store, w.scopes(), func(tx relaystore.Tx) (string, error) { return h.decide(tx, task, w) })
		if err != nil || to == "" || post(ctx, transport, to) || w.Tries+1 >= maxTries {
			return err
		}
		w.Tries++
		return h.Store.Update(ctx, w.scopes(), func(tx relaystore.Tx) error {
			if _, newer, err := wakeups.Oldest(tx, task.Lane); newer || err != nil {
				return err
			}
			return w.schedule(tx, h.Now().Add(time.Duration(w.Tries)*time.Minute))
		})
	})
}

// decide settles a task, and returns the address to post to now, if any.
func (h *Service) decide(tx relaystore.Tx, task relaystore.Task, w wakeup) (string, error) {
	if oldest, found, err := wakeups.Oldest(tx, task.Lane); !found || oldest.ID != task.ID {
		return "", err // a later message has replaced it
	}
	a, found, err := addresses.Get(tx, task.Lane)
	s, readErr := h.lastSeen(tx, w.device())
	now := h.Now()
	switch online := s.presence(now).State == devicewire.Online; {
	case err != nil || readErr != nil:
		return "", errors.Join(err, readErr)
	case found && online && !w.Second:
		w.Second = true
		return "", w.schedule(tx, now.Add(secondLook))
	case !found || online || w.Second && s.Left: // it was there to take the message
		return "", wakeups.Finish(tx, task)
	case now.Before(a.PostedAt.Add(pushGap)):
		return "", wakeups.Postpone(tx, task, a.PostedAt.Add(pushGap))
	}
	a.PostedAt = now.Truncate(time.Millisecond)
	return a.URL, errors.Join(addresses.Put(tx, task.Lane, a), wakeups.Finish(tx, task))
}

// post reports whether there is no use in trying again. The address is a secret, so no error is logged.
func post(ctx context.Context, transport *http.Transport, to string) bool {
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to, strings.NewReader(wakeupBody))
	if err != nil {
		return true
	}
	if user := req.URL.User; user != nil { // as a protected ntfy topic needs
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	req.Header.Set("TTL", "86400")
	res, err := transport.RoundTrip(req)
	if err != nil {
		return false
	}
	res.Body.Close()
	return res.StatusCode < 500 && res.StatusCode != http.StatusTooManyRequests
}
