package mail

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (s *Service) sendBatch(ctx context.Context, call *api.Call, batch protocol.Batch) (protocol.BatchResult, error) {
	subs, stopped := s.verifyBatch(ctx, call, batch)
	statuses, err := s.acceptAll(ctx, subs)
	err = protocol.First(err, stopped)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && len(statuses) > 0 {
		return protocol.BatchResult{Results: statuses, Error: refusal}, nil
	}
	return protocol.BatchResult{Results: statuses}, err
}

// verifyBatch returns the messages before the first that is refused, and that refusal.
func (s *Service) verifyBatch(ctx context.Context, call *api.Call, batch protocol.Batch) (subs []submission, _ error) {
	for i, request := range batch {
		if i > 0 {
			if err := call.CountItem(); err != nil {
				return subs, err
			}
		}
		params, err := api.DecodeParams[protocol.SendParams](request)
		if err != nil {
			return subs, err
		}
		if i > 0 && params.Envelope.To != subs[0].Envelope.To {
			return subs, protocol.Errorf(protocol.BadRequest, "the messages of a batch must be for one account")
		}
		sub, err := s.verify(ctx, call.Session, params, request)
		if err != nil {
			return subs, err
		}
		subs = append(subs, sub)
	}
	return subs, nil
}

// acceptAll accepts messages for one account in one commit, up to the first that is refused. It returns
// the statuses of those that it took, and that refusal.
func (s *Service) acceptAll(ctx context.Context, subs []submission) (statuses []protocol.DeliveryStatus, err error) {
	if len(subs) == 0 {
		return nil, nil
	}
	e, first := subs[0].Envelope, s.newReservation()
	err = s.Store.Update(ctx, scopes(e.From, e.To), func(tx relaystore.Tx) error {
		statuses = nil
		for _, sub := range subs {
			status, err := s.accept(tx, sub, first)
			if err != nil {
				return err
			}
			statuses = append(statuses, status)
		}
		return nil
	})
	first.settle(err)
	switch {
	case err == nil:
		return statuses, nil
	case protocol.CodeOf(err) == "" || len(statuses) == len(subs):
		return nil, err
	}
	// The refused one may have written something, so the transaction is made again without it.
	statuses, earlier := s.acceptAll(ctx, subs[:len(statuses)])
	return statuses, protocol.First(earlier, err)
}
