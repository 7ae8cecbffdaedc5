package hooks

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/peer"
)

// OnAnswer has answered run after each call that another relay has carried out. repeat sends the
// same request again. An error loses the answer.
func (h *Hooks) OnAnswer(answered func(method string, repeat func(context.Context) error) error) {
	h.Transport = func(cfg peer.Config) peer.Transport { return watched{peer.New(cfg), answered} }
}

type watched struct {
	peer.Transport
	answered func(string, func(context.Context) error) error
}

func (w watched) Call(ctx context.Context, relayID string, req peer.Request) (jsontext.Value, error) {
	result, err := w.Transport.Call(ctx, relayID, req)
	if err != nil {
		return nil, err
	}
	if err := w.answered(req.Method, func(ctx context.Context) error {
		// A relay that has been told of a final refusal never offers that message again.
		if refusesSome(req.Method, result) {
			return errors.New("the request was not carried out in full")
		}
		_, err := w.Transport.Call(ctx, relayID, peer.Request{Method: req.Method, Params: req.Params})
		return err
	}); err != nil {
		return nil, errors.Join(peer.ErrOutcomeUnknown, err)
	}
	return result, nil
}

func refusesSome(method string, result []byte) bool {
	var lane protocol.LaneResult
	return method == protocol.LaneDeliver && protocol.Decode(result, &lane) == nil && lane.Results[len(lane.Results)-1].Error != nil
}
