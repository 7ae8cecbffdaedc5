package bundle

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// batchSize is how many messages one transaction stores.
const batchSize = 1000

// ErrInvalid is the error of a bundle that is malformed, or beyond the bounds.
var ErrInvalid = errors.New("the bundle is not valid")

// Taker checks and stores bundles.
type Taker struct {
	groups *groups.Groups
	// verified holds the digests of certificates, as the same people write in all of a team's rooms.
	verified sync.Map
}

// NewTaker returns a taker for a profile's groups.
func NewTaker(m *groups.Groups) *Taker { return &Taker{groups: m} }

// Terms say who has given a bundle, and what is accepted of it.
type Terms struct {
	Group group.ID
	Giver protocol.AccountID
	Stretch
	// Missed is set if the user was a member all along. Otherwise only what was written with history on is accepted.
	Missed bool
}

// Take stores those of a bundle's messages that pass their checks, and returns how many did. It replaces
// nothing and brings back nothing that was deleted, so it is safe to repeat. The group must have been read to its end.
func (t *Taker) Take(ctx context.Context, terms Terms, data []byte) (passed int, err error) {
	h, lines, err := split(data)
	if err != nil {
		return 0, err
	}
	m := t.groups
	c := &checker{Terms: terms, self: m.Self, signers: t.signers(h)}
	err = m.Store.View(func(tx *profile.Tx) error {
		g, err := groups.Get(tx, terms.Group)
		c.chain, c.past = g.Chain, groups.ReadPast(tx, terms.Group)
		return err
	})
	if err != nil {
		return 0, err
	}
	nicknames, kept := h.Nicknames, map[protocol.DeviceID]bool{}
	for batch := range slices.Chunk(lines, batchSize) {
		list := c.checkAll(batch)
		err = protocol.First(ctx.Err(), m.Store.Update(func(tx *profile.Tx) error {
			for _, e := range list {
				for _, device := range signersOf(e) {
					if !kept[device] {
						groups.KeepSigner(tx, terms.Group, device, c.signers[device]())
						kept[device] = true
					}
				}
			}
			_, err := groups.AddEarlier(tx, m, terms.Group, nicknames, list)
			return err
		}))
		if err != nil {
			return passed, err
		}
		passed, nicknames = passed+len(slices.DeleteFunc(list, func(e groups.Earlier) bool { return e.Object != nil })), nil
	}
	return passed, nil
}

func split(data []byte) (h header, lines [][]byte, err error) {
	text, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(data)), MaxSize+1))
	if err != nil || len(text) > MaxSize || bytes.Count(text, []byte("\n")) > maxMessages+1 {
		return h, nil, ErrInvalid
	}
	lines = slices.Collect(bytes.Lines(text))
	if len(lines) == 0 || len(lines[0]) > maxLine || json.Unmarshal(lines[0], &h) != nil {
		return h, nil, ErrInvalid
	}
	return h, lines[1:], nil
}

// signers returns, for each device, a function that gives its certificate, or a zero one if that does not verify.
func (t *Taker) signers(h header) map[protocol.DeviceID]func() protocol.Certificate {
	network := t.groups.Network
	signers := map[protocol.DeviceID]func() protocol.Certificate{}
	for device, doc := range h.Certificates {
		signers[device] = sync.OnceValue(func() (c protocol.Certificate) {
			if c.UnmarshalJSON(doc) != nil || c.ID(network) != device {
				return protocol.Certificate{}
			}
			digest := network.Hash(c.JSON())
			if _, known := t.verified.Load(digest); !known && c.Verify(network) != nil {
				return protocol.Certificate{}
			}
			t.verified.Store(digest, true)
			return c
		})
	}
	return signers
}

func signersOf(e groups.Earlier) (devices []protocol.DeviceID) {
	if e.Proof != nil {
		devices = append(devices, e.Proof.Device)
	}
	for _, r := range e.Reactions {
		devices = append(devices, r.Proof.Device)
	}
	return devices
}

// checkAll returns the messages of the lines that pass, in their order. It uses all processors.
func (c *checker) checkAll(lines [][]byte) []groups.Earlier {
	list := make([]groups.Earlier, len(lines))
	var running sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		running.Go(func() {
			for i := first; i < len(lines); i += workers {
				var e entry
				if len(lines[i]) <= maxLine && json.Unmarshal(lines[i], &e) == nil {
					list[i] = c.check(e)
				}
			}
		})
	}
	running.Wait()
	return slices.DeleteFunc(list, func(e groups.Earlier) bool { return e.From == "" })
}
