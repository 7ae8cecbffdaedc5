package mail

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mesh"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// received holds the results of the receiving side, by [messageKey]. That of a message which was
// sent and received in one commit is in its [result] instead, which saves writing another page.
const received = relaystore.Table[receipt]("received")

type receipt struct {
	Digest     protocol.Digest `json:"digest"`
	AcceptedAt int64           `json:"accepted_at"`
}

// parcel is a message on its way into a timeline. Its signatures are verified.
type parcel struct {
	protocol.DeliverParams
	doc    protocol.Doc // the parameters of message.deliver
	digest protocol.Digest
	// authorizedAt is the revision of the recipient's devices against which the
	// credential was verified beforehand, or -1.
	authorizedAt int64
}

func newParcel(p protocol.DeliverParams, doc protocol.Doc) *parcel {
	return &parcel{DeliverParams: p, doc: doc, digest: sha256.Sum256(doc), authorizedAt: -1}
}

// preauthorize checks the credential's signature outside the transaction, where
// no other writer waits for it. A failure is left for receive to find in its turn.
func (s *Service) preauthorize(ctx context.Context, p *parcel) error {
	if s.accounts.AlreadyVerified(p.Authorization) {
		return nil
	}
	return s.Store.View(ctx, func(r relaystore.Reader) error {
		e := p.Envelope
		if account, err := s.accounts.Home(r, e.To); err == nil && s.accounts.Authorize(p.Authorization, e.From, e.To, account) == nil {
			p.authorizedAt = account.Revision
		}
		return nil
	})
}

// receive puts a message in its recipient's timeline, once, and returns when
// that was. A repeat gets its first answer, even if the recipient has left.
func (s *Service) receive(tx relaystore.Tx, p *parcel) (acceptedAt int64, _ error) {
	key, now := messageKey(p.Envelope.From, p.Envelope.MessageID), s.Now()
	first, err := firstReceipt(tx, key, p)
	switch {
	case err != nil:
		return 0, err
	case first != nil:
		return first.AcceptedAt, nil
	}
	first, err = s.deposit(tx, p, now)
	if err != nil {
		return 0, err
	}
	return first.AcceptedAt, received.PutUntil(tx, key, *first, now.Add(s.Retention+resultGrace))
}

// firstReceipt returns nil unless the message has been received, and refuses another with its key.
func firstReceipt(r relaystore.Reader, key string, p *parcel) (*receipt, error) {
	stored, found, err := received.Get(r, key)
	first := &stored
	if !found && err == nil {
		var local result
		local, _, err = sent.Get(r, key)
		first = local.Receipt
	}
	if err == nil && first != nil && first.Digest != p.digest {
		err = errConflict
	}
	return first, err
}

// deposit adds a new message to its recipient's timeline, unless its sender is blocked. The caller stores the receipt.
func (s *Service) deposit(tx relaystore.Tx, p *parcel, now time.Time) (*receipt, error) {
	e := p.Envelope
	account, err := s.accounts.Home(tx, e.To)
	if err := protocol.First(err, s.checkAge(e, now), p.Authorization.Covers(e.Header)); err != nil {
		return nil, err
	}
	if e.From != e.To && p.authorizedAt != account.Revision {
		if err := s.accounts.Authorize(p.Authorization, e.From, e.To, account); err != nil {
			return nil, err
		}
	}
	en, err := newEntry(e, p.Signer, p.RecipientBoxes, p.doc.Get("recipient_boxes"), account, now)
	if err != nil {
		return nil, err
	}
	// What a blocked sender may be refused for comes first, so that every answer is that of a delivery.
	current := func(id protocol.DeviceID) bool { return account.IsCurrent(id, now) }
	if dropped, err := s.blocks.Drops(tx, e.To, e.From, current, now); dropped || err != nil {
		return &receipt{p.digest, now.Unix()}, err
	}
	return &receipt{p.digest, now.Unix()}, s.append(tx, e.To, en, s.quotas.incoming(p.DeliverParams), now)
}

func scopes(from, to protocol.AccountID) []string { return []string{string(from), string(to)} }

func (s *Service) serveDeliver(ctx context.Context, call mesh.Call, params protocol.DeliverParams) (none protocol.DeliveryStatus, _ error) {
	e := params.Envelope
	if err := protocol.First(s.Network.CheckAccount(e.To), s.verifySigner(params.Signer), s.verifyEnvelope(e, params.Signer)); err != nil {
		return none, err
	}
	p := newParcel(params, call.Params)
	if err := s.preauthorize(ctx, p); err != nil {
		return none, err
	}
	acceptedAt, err := core.Update(ctx, s.Store, scopes(e.From, e.To), func(tx relaystore.Tx) (int64, error) { return s.receive(tx, p) })
	return protocol.DeliveryStatus{Status: protocol.TargetAccepted, AcceptedAt: acceptedAt}, err
}
