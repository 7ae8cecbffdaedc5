package history

import "github.com/godwit-im/godwit/client/internal/ability"

// SendState is how far a message, or another entry of the outbox, has got:
//
//	queued ⇄ submitting → submission_unknown ⇢ queued
//	  │          │              │
//	  │          └──────────────┴→ relay_accepted ⇢ queued
//	  │          └──────────────┴────────┴→ target_accepted
//	  ├→ canceled
//	  └→ failed, which every unfinished state can reach
//
// ⇢ needs proof that no attempt was or can be delivered.
type SendState string

// The states.
const (
	Queued            SendState = "queued"
	Submitting        SendState = "submitting"
	SubmissionUnknown SendState = "submission_unknown"
	RelayAccepted     SendState = "relay_accepted"
	TargetAccepted    SendState = "target_accepted"
	Failed            SendState = "failed"
	Canceled          SendState = "canceled"
)

// Final reports whether nothing follows s.
func (s SendState) Final() bool { return s == TargetAccepted || s == Failed || s == Canceled }

// Abilities returns what the user can do with a message in this state.
func (s SendState) Abilities() (can ability.Set) {
	can.Add(ability.Cancel, s == Queued)
	can.Add(ability.GiveUp, s == Failed)
	can.Add(ability.Retry, s == Failed || s == Canceled)
	can.Add(ability.TryNow, s == Queued || s == SubmissionUnknown)
	return can
}
