package client

import (
	"cmp"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/doctor"
)

// DoctorOptions shapes [Client.Doctor].
type DoctorOptions struct {
	// Repair rebuilds indexes and counts that are wrong, drops messages that no longer decrypt, and
	// puts the key file and the files' permissions right. Without it nothing is changed.
	Repair bool
	// Timeout bounds the wait for the relay; 0 means 30 seconds. Reading the profile takes as long as it takes.
	Timeout time.Duration
}

// Finding is the outcome of one of the doctor's checks. It holds no key, no person's name and no
// word of a message, but may quote a relay's refusal.
//
//	Check          string // keys, profile, indexes, unread, clock, relay, route, certificates, outbox or another
//	OK             bool   // nothing is wrong, or nothing any more
//	Detail, Advice string // what was found, and what to do, if anything
//	Repaired       bool   // something was wrong, and has been put right
type Finding = doctor.Finding

// Doctor examines the profile, record by record, and the account's state on its relay. Chatting
// goes on meanwhile. What is wrong is a finding, and not an error.
func (c *Client) Doctor(ctx context.Context, options DoctorOptions) ([]Finding, error) {
	findings, err := call(ctx, c, doctorOp, doctorParams{options.Repair, int64(cmp.Or(options.Timeout, 30*time.Second))})
	if err != nil {
		return findings, err
	}
	return append(findings, c.examineRestore(options.Repair)...), nil
}

type doctorParams struct {
	Repair  bool
	Timeout int64
}

var doctorOp = define("doctor", func(o *owner, ctx context.Context, p doctorParams) ([]Finding, error) {
	return o.Doctor.Examine(ctx, p.Repair, time.Duration(p.Timeout))
})
