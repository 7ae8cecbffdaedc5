package mail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	timelineKind = "timeline"
	// gaps holds, by account and device, the highest swept sequence that it could read.
	gaps = relaystore.Table[int64]("timeline gaps")
)

func timeline(account protocol.AccountID) relaystore.Log {
	return relaystore.Log{Kind: timelineKind, ID: string(account)}
}

// entry is one message in a timeline.
type entry struct {
	AcceptedAt int64             `json:"accepted_at"`
	Pools      []string          `json:"pools"`
	Sender     protocol.DeviceID `json:"sender"`
	Signer     jsontext.Value    `json:"signer,omitzero"`
	// Boxes has only the devices that were current at acceptance.
	Boxes    map[protocol.DeviceID]jsontext.Value `json:"boxes"`
	Envelope jsontext.Value                       `json:"envelope,omitzero"`

	header protocol.Header
}

// newEntry takes the boxes as they were sent, unknown fields included, and
// refuses with device_unknown if none is for a current device of the account.
func newEntry(e protocol.Envelope, signer protocol.Certificate, boxes []protocol.KeyBox, raw protocol.Doc, account accounts.Account, now time.Time) (entry, error) {
	en := entry{
		Sender: e.FromDevice, Signer: jsontext.Value(signer.JSON()), Envelope: jsontext.Value(e.JSON()),
		header: e.Header, Boxes: map[protocol.DeviceID]jsontext.Value{},
	}
	for i, box := range slices.Collect(raw.Elements()) {
		if len(box) > maxBoxSize {
			return en, protocol.Errorf(protocol.RequestTooLarge, "a key box is at most %d bytes", maxBoxSize)
		}
		if account.IsCurrent(boxes[i].Device, now) {
			en.Boxes[boxes[i].Device] = jsontext.Value(box)
		}
	}
	if len(en.Boxes) == 0 {
		return en, protocol.Errorf(protocol.DeviceUnknown, "no key box is for a current device of the account")
	}
	return en, nil
}

// encode copies the two large parts in unread. They are canonical, and other writers are waiting.
func (en entry) encode() ([]byte, error) {
	signer, envelope := en.Signer, en.Envelope
	en.Signer, en.Envelope = nil, nil
	rest, err := json.Marshal(en)
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(`{"signer":`), signer, []byte(`,"envelope":`), envelope, []byte(`,`), rest[1:]), nil
}

// maxBoxSize makes sure that any one entry fits in a page.
const maxBoxSize = 64 << 10

func (s *Service) append(tx relaystore.Tx, account protocol.AccountID, en entry, pools []pool, now time.Time) error {
	en.AcceptedAt = now.Unix()
	for _, p := range pools {
		en.Pools = append(en.Pools, p.name)
	}
	value, err := en.encode()
	if err != nil {
		return err
	}
	for _, p := range pools {
		if err := charge(tx, account, p, len(value)); err != nil {
			return err
		}
	}
	head, err := tx.Append(timeline(account), relaystore.Entry{Expires: now.Add(s.Retention), Value: value})
	api.Notify(tx, api.Notice{Topic: api.AccountTopic(account), Method: protocol.NotifyTimeline, Params: fmt.Appendf(nil, `{"head":%d}`, head)})
	if err != nil {
		return err
	}
	return s.appended(tx, account, en.header, slices.Sorted(maps.Keys(en.Boxes)))
}

func gapKey(account protocol.AccountID, device protocol.DeviceID) string {
	return string(account) + "/" + string(device)
}

// Sweep is the [core.Sweep] of the timelines.
func (s *Service) Sweep(ctx context.Context) (more bool, err error) {
	expired, err := core.View(ctx, s.Store, func(r relaystore.Reader) ([]relaystore.Position, error) {
		return r.Expired(timelineKind, core.SweepSize)
	})
	if len(expired) == 0 {
		return false, err
	}
	var scopes []string
	for _, at := range expired {
		scopes = append(scopes, at.Log.ID)
	}
	err = s.Store.Update(ctx, scopes, func(tx relaystore.Tx) error {
		for _, at := range expired {
			if err := remove(tx, at); err != nil {
				return err
			}
		}
		return nil
	})
	return err == nil && len(expired) == core.SweepSize, err
}

func remove(tx relaystore.Tx, at relaystore.Position) error {
	stored, err := tx.Entry(at.Log, at.Seq)
	if errors.Is(err, relaystore.ErrNotFound) {
		return nil
	}
	var en entry
	if err == nil {
		err = json.Unmarshal(stored.Value, &en)
	}
	account := protocol.AccountID(at.Log.ID)
	for device := range en.Boxes {
		lost, _, readErr := gaps.Get(tx, gapKey(account, device))
		err = errors.Join(err, readErr, gaps.Put(tx, gapKey(account, device), max(lost, at.Seq)))
	}
	for _, pool := range en.Pools {
		err = errors.Join(err, refund(tx, account, pool, len(stored.Value)))
	}
	return errors.Join(err, tx.Remove(at.Log, at.Seq))
}
