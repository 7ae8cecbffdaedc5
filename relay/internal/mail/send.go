package mail

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// maxParcel leaves room in a frame for the request around a parcel.
const maxParcel = protocol.MaxFrameSize - 1<<10

// submission is a message.send whose signature is verified.
type submission struct {
	*parcel
	session     api.Session
	senderBoxes []protocol.KeyBox
	// request is the parameters as they were sent, and requestDigest their hash.
	request       protocol.Doc
	requestDigest protocol.Digest
}

func (s *Service) send(ctx context.Context, call *api.Call, params protocol.SendParams) (none protocol.DeliveryStatus, _ error) {
	sub, err := s.verify(ctx, call.Session, params, call.Params)
	if err != nil {
		return none, err
	}
	statuses, err := s.acceptAll(ctx, []submission{sub})
	if err != nil {
		return none, err
	}
	return statuses[0], nil
}

// verify does the part of accepting that needs no transaction.
func (s *Service) verify(ctx context.Context, from api.Session, params protocol.SendParams, request protocol.Doc) (none submission, _ error) {
	e := params.Envelope
	if e.From != from.Account || e.FromDevice != from.Device {
		return none, protocol.Errorf(protocol.Forbidden, "the envelope is not from the session's device")
	}
	if err := protocol.First(s.Network.CheckAccount(e.To), s.verifyEnvelope(e, from.Certificate)); err != nil {
		return none, err
	}
	doc := deliverParams(params, request, from.Certificate)
	if len(doc) > maxParcel {
		return none, protocol.Errorf(protocol.RequestTooLarge, "the message is too large to pass to another relay")
	}
	sub := submission{
		parcel: newParcel(protocol.DeliverParams{
			Envelope: e, RecipientBoxes: params.RecipientBoxes, Signer: from.Certificate, Authorization: params.Authorization,
		}, doc),
		session: from, senderBoxes: params.SenderBoxes, request: request, requestDigest: sha256.Sum256(request),
	}
	return sub, s.preauthorize(ctx, sub.parcel)
}

// deliverParams returns the parameters of message.deliver, with each part as it was sent.
func deliverParams(params protocol.SendParams, request protocol.Doc, signer protocol.Certificate) protocol.Doc {
	doc := append(make(protocol.Doc, 0, len(request)+len(signer.JSON())+32), '{')
	if auth, _ := params.Authorization.MarshalJSON(); auth != nil {
		doc = append(append(append(doc, `"authorization":`...), auth...), ',')
	}
	doc = append(append(doc, `"envelope":`...), params.Envelope.JSON()...)
	doc = append(append(doc, `,"recipient_boxes":`...), request.Get("recipient_boxes")...)
	return append(append(append(doc, `,"signer_certificate":`...), signer.JSON()...), '}')
}

// accept takes responsibility for a message. One for an account that lives here
// is received in the same commit, unless earlier ones still wait for it.
// front is used if the message is the first in its lane.
func (s *Service) accept(tx relaystore.Tx, sub submission, front *reservation) (none protocol.DeliveryStatus, _ error) {
	e, now := sub.Envelope, s.Now()
	sender, err := s.accounts.Sender(tx, sub.session)
	if err != nil {
		return none, err
	}
	key := messageKey(e.From, e.MessageID)
	switch first, found, err := sent.Get(tx, key); {
	case found && first.Digest != sub.requestDigest:
		return none, errConflict
	case found || err != nil:
		return first.Status, err
	}
	if err := s.checkAge(e, now); err != nil {
		return none, err
	}
	if sub.senderBoxes != nil {
		en, err := newEntry(e, sub.Signer, sub.senderBoxes, sub.request.Get("sender_boxes"), sender, now)
		if err != nil {
			return none, err
		}
		if err := s.append(tx, e.From, en, s.quotas.own(), now); err != nil {
			return none, err
		}
	}

	record := result{
		Digest: sub.requestDigest, To: e.To, Keep: now.Add(s.Retention + resultGrace).Unix(),
		Status: protocol.DeliveryStatus{Status: protocol.TargetAccepted, AcceptedAt: now.Unix()},
	}
	known, err1 := s.routes.Known(tx, e.To)
	_, behind, err2 := deliveries.Oldest(tx, laneOf(e.From, e.To))
	if err := protocol.First(err1, err2); err != nil {
		return none, err
	}
	home, _ := known.Home(now)
	if home == s.ID && !behind {
		first, found, err := received.Get(tx, key) // from another relay, before the sender moved here
		if found && first.Digest != sub.digest {
			err = errConflict
		} else if !found && err == nil {
			record.Receipt, err = s.deposit(tx, sub.parcel, now)
		}
		if err != nil {
			return none, err
		}
		// It is never saved again. Expiring by the millisecond puts it at the end of the store's index.
		return record.Status, sent.PutUntil(tx, key, record, now.Add(s.Retention+resultGrace))
	}
	record.Status.Status = protocol.Delivering
	record.Deadline = time.Unix(min(e.CreatedAt, now.Unix()), 0).Add(s.Retention).Unix()
	if !behind {
		record.Attempt = s.reserve(home, front)
	}
	if err := s.enqueue(tx, sub.parcel, home); err != nil {
		return none, err
	}
	return record.Status, record.save(tx, key)
}

func (s *Service) enqueue(tx relaystore.Tx, p *parcel, home protocol.RelayID) error {
	e, grant, invite := p.Envelope, p.Authorization.Grant, p.Authorization.Invite
	now := s.Now()
	// The signature can only be judged by the recipient's relay.
	if !grant.IsZero() && (grant.Grantor != e.To || grant.Grantee != e.From || grant.Expired(now)) ||
		!invite.IsZero() && (invite.Inviter != e.To || invite.ExpiresAt <= now.Unix()) {
		return protocol.Errorf(protocol.Forbidden, "the authorization has expired, or is not for these accounts")
	}
	if home != "" {
		if err := s.mesh.Allowed(home); err != nil {
			return err
		}
	}
	task := newTask(e, p.doc)
	if err := charge(tx, e.From, pool{outgoingPool, s.quotas.Outgoing}, len(task.Value)); err != nil {
		return err
	}
	return deliveries.Add(tx, task)
}

// status serves whoever has a session, since an account that has left may still ask.
func (s *Service) status(ctx context.Context, call *api.Call, p protocol.MessageParams) (protocol.DeliveryStatus, error) {
	return core.View(ctx, s.Store, func(r relaystore.Reader) (protocol.DeliveryStatus, error) {
		record, found, err := sent.Get(r, messageKey(call.Account, p.MessageID))
		if err == nil && !found {
			err = protocol.Errorf(protocol.NotFound, "this relay has no result for that message")
		}
		return record.Status, err
	})
}
