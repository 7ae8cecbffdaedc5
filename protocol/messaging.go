package protocol

// SendParams holds the parameters of message.send. Repeats are compared by their whole JSON,
// so keep that beside it.
type SendParams struct {
	Envelope       Envelope      `json:"envelope"`
	RecipientBoxes []KeyBox      `json:"recipient_boxes"`
	SenderBoxes    []KeyBox      `json:"sender_boxes,omitzero"`
	Authorization  Authorization `json:"authorization,omitzero"`
}

// Check implements [Checker].
func (p SendParams) Check() error {
	if p.Envelope.From == p.Envelope.To && (p.SenderBoxes != nil || !p.Authorization.IsZero()) {
		return Errorf(BadRequest, "a message to oneself has no sender_boxes and no authorization")
	}
	if p.SenderBoxes != nil {
		if err := checkBoxes("sender_boxes", p.SenderBoxes); err != nil {
			return err
		}
	}
	return checkBoxes("recipient_boxes", p.RecipientBoxes)
}

// DeliverParams holds the parameters of the relay-to-relay method message.deliver.
type DeliverParams struct {
	Envelope       Envelope      `json:"envelope"`
	RecipientBoxes []KeyBox      `json:"recipient_boxes"`
	Signer         Certificate   `json:"signer_certificate"`
	Authorization  Authorization `json:"authorization,omitzero"`
}

// Check implements [Checker].
func (p DeliverParams) Check() error {
	return First(
		Require(p.Envelope.From != p.Envelope.To, "a message to oneself is not delivered between relays"),
		checkBoxes("recipient_boxes", p.RecipientBoxes),
	)
}

// MessageParams holds the parameters of message.delivery.status.
type MessageParams struct {
	MessageID MessageID `json:"message_id"`
}

// The statuses of a [DeliveryStatus].
const (
	Delivering     = "delivering"
	TargetAccepted = "target_accepted"
	DeliveryFailed = "failed"
)

// DeliveryStatus is what a relay knows of a message that it accepted.
type DeliveryStatus struct {
	Status     string `json:"status"`
	Error      *Error `json:"error,omitzero"`
	AcceptedAt int64  `json:"accepted_at"`
}

// Check implements [Checker].
func (s DeliveryStatus) Check() error {
	return Require(s.Status == DeliveryFailed && s.Error != nil || (s.Status == Delivering || s.Status == TargetAccepted) && s.Error == nil,
		"status must be delivering, target_accepted, or failed with an error")
}

// SyncParams holds the parameters of message.timeline.sync.
type SyncParams struct {
	After *int64 `json:"after,omitzero"`
	Limit *int64 `json:"limit,omitzero"`
}

// Check implements [Checker].
func (p SyncParams) Check() error {
	return First(Require(p.After == nil || *p.After >= -1, "after must be -1 or more"), checkLimit(p.Limit))
}

// checkLimit refuses a page size that is given and not positive.
func checkLimit(limit *int64) error {
	return Require(limit == nil || *limit > 0, "limit must be positive")
}

// TimelinePage is the result of message.timeline.sync. Its parts are left unread, so that one bad
// entry does not hide the others.
type TimelinePage struct {
	Items        []Doc `json:"items"`        // each a [TimelineEntry]
	Certificates []Doc `json:"certificates"` // each a [Certificate]
	HasMore      bool  `json:"has_more"`
	HasGap       bool  `json:"has_retention_gap,omitzero"`
}

// TimelineEntry is one message in an account's timeline, with the reading device's key box.
type TimelineEntry struct {
	Sequence   int64    `json:"sequence"`
	Envelope   Envelope `json:"envelope"`
	KeyBox     KeyBox   `json:"key_box"`
	AcceptedAt int64    `json:"accepted_at"`
}
