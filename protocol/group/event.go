package group

import (
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// TypeKeyRotated is the $type of the event by which a host changes the relay secret on its own.
const TypeKeyRotated = "meshline.group.key.rotated"

// Event is one entry of a group's timeline. Only the payload is signed; the rest is the host's.
type Event struct {
	Sequence   int64             `json:"sequence"`
	Epoch      int64             `json:"epoch"`
	Payload    protocol.Doc      `json:"payload"`
	AcceptedAt int64             `json:"accepted_at"`
	Signer     protocol.DeviceID `json:"signer_device_id,omitzero"`
}

// Page is the result of group.sync.
type Page struct {
	Events       []Event                `json:"events"`
	Certificates []protocol.Certificate `json:"certificates"`
	HasMore      bool                   `json:"has_more"`
	// Head is the timeline's last sequence. Only a Godwit host gives it.
	Head int64 `json:"godwit_head,omitzero"`
}

// ReadPage decodes a page and leaves each payload to be judged alone, so that one member's
// malformed message cannot hold up the others.
func ReadPage(data []byte) (Page, error) {
	var p Page
	err := protocol.DecodeNullable(data, &p, func(pointer string) bool {
		return strings.HasPrefix(pointer, "/events/") && strings.Contains(pointer, "/payload/")
	})
	return p, err
}

// Check implements [protocol.Checker].
func (p Page) Check() error {
	return protocol.Require(len(p.Events) > 0 || !p.HasMore, "an empty page cannot have more")
}

// Signers verifies the page's certificates, and that every event's signer is among them.
func (p Page) Signers(n protocol.Network) (protocol.Devices, error) {
	signers, err := verifyCertificates(n, p.Certificates)
	if err != nil {
		return nil, err
	}
	for _, e := range p.Events {
		if _, found := signers[e.Signer]; e.Signer != "" && !found {
			return nil, protocol.Errorf(protocol.BadRequest, "the certificate for event %d is missing", e.Sequence)
		}
	}
	return signers, nil
}

func verifyCertificates(n protocol.Network, certificates []protocol.Certificate) (protocol.Devices, error) {
	devices := make(protocol.Devices, len(certificates))
	for _, c := range certificates {
		if err := c.Verify(n); err != nil {
			return nil, err
		}
		devices[c.ID(n)] = c
	}
	return devices, protocol.Require(len(devices) == len(certificates), "a device has two certificates")
}

// Step is an event that [State.Apply] has verified. With neither Action nor Message, it is the
// host's own rotation or a rejected message.
type Step struct {
	Sender Sender
	Action Action
	Effect
	Message Envelope
	// Rejected says why a message must be dropped. The timeline goes on after it.
	Rejected error
}

// Apply verifies the next event, and returns the state after it. signers comes from
// [Page.Signers]. After an error nothing later can be trusted, and the group must pause.
func (s State) Apply(n protocol.Network, e Event, signers protocol.Devices) (State, Step, error) {
	typ, _ := e.Payload.Type()
	if err := s.checkPlace(e); err != nil {
		return s, Step{}, err
	}
	next, signer := s, signers[e.Signer]
	step := Step{Sender: Sender{signer.Account, e.Signer}}
	var err error
	switch {
	case typ == TypeKeyRotated:
		step.NewEpoch = true
		err = protocol.Require(e.Signer == "" && e.Payload.Get(signatureField) == nil, "a host's rotation has no signer")
	case signer.IsZero():
		err = protocol.Errorf(protocol.BadRequest, "the event has no signer")
	case typ == TypeMessage:
		step.Message, step.Rejected = s.readMessage(n, e, signer)
	default:
		var op Operation
		err = op.UnmarshalJSON(e.Payload)
		if err == nil {
			err = op.Verify(n, signer)
		}
		if err == nil {
			step.Action = op.Action
			next, step.Effect, err = s.Next(n, signer.Account, op, e.Sequence)
		}
	}
	// Every change of epoch is an event that all members are given, so a jump shows a withheld one.
	err = protocol.First(err,
		protocol.Require(next.Exists(), "the timeline does not start with the group's creation"),
		protocol.Require(step.NewEpoch && e.Epoch > s.Epoch || !step.NewEpoch && e.Epoch == s.Epoch,
			"the event's key epoch does not follow from the events before it"))
	if err != nil {
		return s, Step{}, err
	}
	next.Sequence, next.Epoch = e.Sequence, e.Epoch
	return next, step, nil
}

func (s State) checkPlace(e Event) error {
	if !s.Exists() {
		return protocol.Require(e.Sequence == baseOf(e.Payload), "the timeline does not start with the group's creation")
	}
	return protocol.First(
		protocol.Require(e.Sequence > s.Sequence, "the event is out of order"),
		protocol.Require(!s.Closed, "the event follows the group's closing"),
	)
}

func (s State) readMessage(n protocol.Network, e Event, signer protocol.Certificate) (Envelope, error) {
	var m Envelope
	if err := m.UnmarshalJSON(e.Payload); err != nil {
		return Envelope{}, err
	}
	_, err := s.Member(signer.Account)
	err = protocol.First(err,
		protocol.Require(m.Group == s.ID && m.Epoch == e.Epoch, "the message is for another group or epoch"),
		m.Verify(n, signer))
	if err != nil {
		return Envelope{}, err
	}
	return m, nil
}
