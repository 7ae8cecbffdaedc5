package ratchet

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// offerInterval is the least time between asking one device for a package.
const offerInterval = time.Hour

// sendOffer gives a package to each of these devices of an account. reply asks for theirs.
func (r *Ratchet) sendOffer(ctx context.Context, account protocol.AccountID, devices []protocol.DeviceID, reply bool) error {
	body := offer{Packages: map[protocol.DeviceID]protocol.KeyPackage{}, Reply: reply}
	err := r.self.Store.Update(func(tx *profile.Tx) (err error) {
		for _, device := range devices {
			body.Packages[device], err = r.newPackage(tx, packageSecret{GoneAt: r.self.Now()}, protocol.KEMPiece{})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	content, err := protocol.Typed(typeOffer, body)
	if err != nil {
		return err
	}
	if err := r.courier.Post(ctx, account, content); err != nil {
		return err
	}
	return r.self.Store.Update(func(tx *profile.Tx) error {
		for _, device := range devices {
			p := getPeer(tx, account, device)
			p.OfferDue = false
			if reply {
				p.OfferedAt = r.self.Now()
			}
			p.save(tx)
		}
		return nil
	})
}

func (r *Ratchet) onOffer(tx *profile.Tx, in inbox.Incoming) error {
	var body offer
	if err := protocol.Decode(in.Content, &body); err != nil {
		return err
	}
	offered, ok := body.Packages[r.self.DeviceID]
	if !ok || !r.enabled() {
		return nil
	}
	if err := protocol.First(r.knows(tx, in), offered.Verify(r.self.Network, in.Signer.CertificateBody, r.self.Now())); err != nil {
		return err
	}
	p := getPeer(tx, in.Envelope.From, in.Envelope.FromDevice)
	p.Offered, p.OfferedAt, p.OfferDue = offered, time.Time{}, p.OfferDue || body.Reply
	p.save(tx)
	if body.Reply {
		r.owe(tx, p.Account)
	}
	tx.OnCommit(r.outbox.Wake)
	return nil
}
