package protocol

import "slices"

// CapBatch is the capability of a relay that has [MessageBatch].
const CapBatch = "godwit.batch.v1"

// MaxBatch is the most messages in a [Batch].
const MaxBatch = 64

// MessageBatch is [MessageSend] for several messages to one account. The relay takes them in order, and
// stops at the first that it refuses. Device session of a home account; [Batch] → [BatchResult]. An
// error of the whole call is that of its first message.
var MessageBatch = Method{"godwit.message.batch", "POST"}

// Batch holds the parameters of [MessageBatch]: those of message.send for each message. They are left
// unread, so that a bad one is refused in its turn.
type Batch []Doc

// JSON returns the parameter object.
func (b Batch) JSON() Doc {
	doc := Doc(`{"messages":[`)
	for i, message := range b {
		if i > 0 {
			doc = append(doc, ',')
		}
		doc = append(doc, message...)
	}
	return append(doc, "]}"...)
}

// UnmarshalJSON reads the parameter object.
func (b *Batch) UnmarshalJSON(data []byte) error {
	doc, err := Canonical(data)
	if err != nil {
		return err
	}
	*b = slices.Collect(doc.Get("messages").Elements())
	return Require(len(*b) > 0 && len(*b) <= MaxBatch, "messages must be an array of 1 to 64")
}

// BatchResult is the result of [MessageBatch].
type BatchResult struct {
	// Results has the status of each message that was taken.
	Results []DeliveryStatus `json:"results"`
	// Error is the refusal of the next one, if there is one. Those after it were not tried.
	Error *Error `json:"error,omitzero"`
}

// Answers checks that r accounts for a batch of so many messages.
func (r BatchResult) Answers(messages int) error {
	return Require(len(r.Results) == messages && r.Error == nil || len(r.Results) < messages && r.Error != nil,
		"results must have every message, or stop at an error")
}
