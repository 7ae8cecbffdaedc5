package mail

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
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

// verifyParcel checks the signatures of a message from another relay.
func (s *Service) verifyParcel(ctx context.Context, params protocol.DeliverParams, doc protocol.Doc) (*parcel, error) {
	e := params.Envelope
	if err := protocol.First(s.Network.CheckAccount(e.To), s.verifySigner(params.Signer), s.verifyEnvelope(e, params.Signer)); err != nil {
		return nil, err
	}
	p := newParcel(params, doc)
	return p, s.preauthorize(ctx, p)
}

func (s *Service) serveDeliver(ctx context.Context, call mesh.Call, params protocol.DeliverParams) (none protocol.DeliveryStatus, _ error) {
	p, err := s.verifyParcel(ctx, params, call.Params)
	if err != nil {
		return none, err
	}
	results, err := s.receiveInOrder(ctx, []*parcel{p})
	switch {
	case err != nil:
		return none, err
	case results[0].Error != nil:
		return none, results[0].Error
	}
	return results[0], nil
}

func (s *Service) serveLane(ctx context.Context, call mesh.Call, params protocol.LaneParams) (none protocol.LaneResult, err error) {
	var parcels []*parcel
	for i, doc := range slices.Collect(call.Params.Get("messages").Elements()) {
		if i > 0 { // the call itself has counted for the first
			err = s.mesh.Count(call)
		}
		var p *parcel
		if err == nil {
			p, err = s.verifyParcel(ctx, params.Messages[i], doc)
		}
		if err != nil {
			break
		}
		parcels = append(parcels, p)
	}
	stop, refused := errors.AsType[*protocol.Error](err)
	if err != nil && !refused {
		return none, err
	}
	results, err := s.receiveInOrder(ctx, parcels)
	if refused && !slices.ContainsFunc(results, func(r protocol.DeliveryStatus) bool { return r.Error != nil }) {
		results = append(results, s.failure(stop))
	}
	return protocol.LaneResult{Results: results}, err
}

func (s *Service) failure(refusal *protocol.Error) protocol.DeliveryStatus {
	return protocol.DeliveryStatus{Status: protocol.DeliveryFailed, Error: refusal, AcceptedAt: s.Now().Unix()}
}

var errRollBack = errors.New("a message was refused")

// receiveInOrder takes messages of one lane in one commit, as far as the first that it refuses, and
// returns the results of a [protocol.LaneResult].
//
// Not even a final refusal lets a later message in. Were the answer lost, the refused one would come
// again and might be taken then, behind its successors.
func (s *Service) receiveInOrder(ctx context.Context, parcels []*parcel) ([]protocol.DeliveryStatus, error) {
	var refusals []protocol.DeliveryStatus
	for len(parcels) > 0 {
		e := parcels[0].Envelope
		var accepted, refused []protocol.DeliveryStatus
		err := s.Store.Update(ctx, scopes(e.From, e.To), func(tx relaystore.Tx) (err error) {
			accepted, refused, err = s.try(tx, parcels)
			if err == nil && len(refused) > 0 {
				return errRollBack
			}
			return err
		})
		if !errors.Is(err, errRollBack) {
			return append(accepted, refusals...), err
		}
		parcels, refusals = parcels[:len(accepted)], refused
	}
	return refusals, nil
}

// try receives messages until one is refused, and goes on for as long as they are refused for good,
// which saves the sender a call for each. After a refusal, tx must not be committed.
func (s *Service) try(tx relaystore.Tx, parcels []*parcel) (accepted, refused []protocol.DeliveryStatus, _ error) {
	for _, p := range parcels {
		acceptedAt, err := s.receive(tx, p)
		refusal, isRefusal := errors.AsType[*protocol.Error](err)
		switch {
		case isRefusal && refusal.EndsDelivery():
			refused = append(refused, s.failure(refusal))
		case isRefusal:
			return accepted, append(refused, s.failure(refusal)), nil
		case err != nil || len(refused) > 0:
			return accepted, refused, err
		default:
			accepted = append(accepted, protocol.DeliveryStatus{Status: protocol.TargetAccepted, AcceptedAt: acceptedAt})
		}
	}
	return accepted, refused, nil
}
