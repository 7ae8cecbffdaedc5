package protocol

import "slices"

const (
	// CapLanes announces [LaneDeliver].
	CapLanes = "godwit.lanes.v1"
	// LaneDeliver is message.deliver for several messages, between relays: [LaneParams] → [LaneResult].
	LaneDeliver = "godwit.lane.deliver"
	// MaxLaneMessages bounds the messages of one [LaneDeliver].
	MaxLaneMessages = 128
)

// LaneParams holds messages from one account to another, in order.
type LaneParams struct {
	Messages []DeliverParams `json:"messages"`
}

// Check implements [Checker].
func (p LaneParams) Check() error {
	if len(p.Messages) == 0 || len(p.Messages) > MaxLaneMessages {
		return Errorf(BadRequest, "messages must have 1 to %d items", MaxLaneMessages)
	}
	first := p.Messages[0].Envelope
	mixed := slices.ContainsFunc(p.Messages, func(m DeliverParams) bool { return m.Envelope.From != first.From || m.Envelope.To != first.To })
	return Require(!mixed, "the messages must have one sender and one recipient")
}

// LaneResult has a result for each of the first messages: those that were accepted, and then those
// that were refused. The others were not taken.
type LaneResult struct {
	Results []DeliveryStatus `json:"results"`
}

// Check implements [Checker].
func (r LaneResult) Check() error {
	var refusal *Error
	for _, result := range r.Results {
		if result.Status == Delivering || refusal != nil && (result.Error == nil || !refusal.EndsDelivery()) {
			return Errorf(BadRequest, "results must be acceptances, then final refusals, then at most one other refusal")
		}
		refusal = result.Error
	}
	return Require(len(r.Results) > 0, "results is empty")
}

// EndsDelivery reports whether a message that the recipient's relay refuses with e has failed. After
// any other refusal it is tried again.
func (e *Error) EndsDelivery() bool {
	if e.Code.Temporary() {
		return e.Data.Reason == ReasonUnknownCode
	}
	return !e.Code.Routing() && e.Code != NotFound && e.Code != InvalidState
}
