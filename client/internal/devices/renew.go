package devices

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// typeRenewal is the $type of a linked device's request for its next certificate.
const typeRenewal = "godwit.device.renewal"

// askAgain is how long a linked device waits for the first one before it repeats its request.
const askAgain = 7 * 24 * time.Hour

type renewal struct {
	Certificate protocol.Doc `json:"certificate"`
}

const (
	// renewals holds, on the first device, the certificates that are signed and not yet published.
	renewals = profile.Table[protocol.Certificate]("device_renewals") // by blinded device
	// askedAt is, on a linked device, when it last asked.
	askedAt = profile.Cell[time.Time]("device_renewal_asked")
	// askedOf is the device that was the first then.
	askedOf = profile.Cell[protocol.DeviceID]("device_renewal_asked_of")
	// askedFor is what its certificate did not declare then.
	askedFor = profile.Cell[[]string]("device_renewal_asked_for")
)

func (m *Manager) onRenewal(tx *profile.Tx, in inbox.Incoming, request renewal) error {
	if !m.First() {
		return nil
	}
	cert, err := m.Countersign(request.Certificate)
	if err := protocol.First(err, protocol.Require(cert.ID(m.Network) == in.Envelope.FromDevice, "the certificate is another device's")); err != nil {
		return err
	}
	renewals.Put(tx, tx.Blind(string(in.Envelope.FromDevice)), cert)
	tx.OnCommit(m.applied.Fire)
	return nil
}

func (m *Manager) keepRenewed(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		applied, wait := m.applied.C(), time.Hour
		if err := m.renew(ctx); err == nil {
			failures = 0
		} else {
			failures++
			if ctx.Err() == nil {
				m.Log.Info("a device's certificate is not renewed yet", "error", session.Explain(err))
				wait = wake.Backoff(failures)
			}
		}
		wake.Sleep(ctx, wait, applied)
	}
}

func (m *Manager) renew(ctx context.Context) error {
	if !m.First() {
		return m.Store.Update(m.askForRenewal)
	}
	return errors.Join(m.machine.Declare(ctx), m.publishRenewals(ctx))
}

func (m *Manager) publishRenewals(ctx context.Context) error {
	signed, err := profile.Read(m.Store, func(tx *profile.Tx) (list []protocol.Certificate) {
		for _, cert := range renewals.Scan(tx, profile.Range{}) {
			list = append(list, cert)
		}
		return list
	})
	if len(signed) == 0 {
		return err
	}
	if err := m.machine.ChangeDevices(ctx, func(certs []protocol.Certificate) (changed []protocol.Certificate, _ error) {
		for _, cert := range signed { // only in the place of an older one, so a removed device stays out
			if i := m.index(certs, cert.ID(m.Network)); i >= 0 && cert.ExpiresAt > certs[i].ExpiresAt {
				certs[i], changed = cert, certs
			}
		}
		return changed, nil
	}); err != nil {
		return err
	}
	return m.Store.Update(func(tx *profile.Tx) error {
		for _, cert := range signed {
			renewals.Delete(tx, tx.Blind(string(cert.ID(m.Network))))
		}
		return nil
	})
}

func (m *Manager) askForRenewal(tx *profile.Tx) error {
	s, now, undeclared := m.State(), m.Now(), m.Undeclared()
	if s.Removed || len(undeclared) == 0 && !account.RenewalDue(s.Certificate, now) {
		return nil
	}
	first := s.Devices.Certificates[0].ID(m.Network)
	last, _ := askedAt.Get(tx)
	features, _ := askedFor.Get(tx)
	if asked, _ := askedOf.Get(tx); asked == first && slices.Equal(features, undeclared) && now.Sub(last).Abs() < askAgain {
		return nil
	}
	askedOf.Put(tx, first)
	askedAt.Put(tx, now)
	askedFor.Put(tx, undeclared)
	_, err := contacts.Send(tx, m.book, m.Account, "", typeRenewal, renewal{m.ApplyAfter(s.Certificate, s.Certificate.AccountKey)})
	return err
}
