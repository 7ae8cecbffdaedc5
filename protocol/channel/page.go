package channel

import (
	"regexp"

	"github.com/godwit-im/godwit/protocol"
)

// Event is one entry of a channel's timeline. Only its payload is signed; the rest is the host's word.
type Event struct {
	Sequence      int64             `json:"sequence"`
	DescriptorRev int64             `json:"descriptor_rev"`
	Payload       protocol.Doc      `json:"payload"`
	AcceptedAt    int64             `json:"accepted_at"`
	Signer        protocol.DeviceID `json:"signer_device_id"`
}

// Check implements [protocol.Checker].
func (e Event) Check() error {
	return protocol.First(
		protocol.Require(e.Sequence >= 0 && e.DescriptorRev >= 0, "sequence or descriptor_rev is negative"),
		protocol.Require(e.Payload.IsObject(), "payload must be an object"),
	)
}

// Page is a run of events in ascending order, with the certificates of their signers.
type Page struct {
	Events       []Event                `json:"events"`
	Certificates []protocol.Certificate `json:"certificates"`
	HasMore      bool                   `json:"has_more"`
	// Head is the timeline's last sequence. Only a Godwit host gives it.
	Head int64 `json:"godwit_head,omitzero"`
}

var inPayload = regexp.MustCompile(`^/events/\d+/payload/`)

// Nullable says where a page may hold null: inside a payload, which its own type then judges.
func (Page) Nullable(pointer string) bool { return inPayload.MatchString(pointer) }

// Verifier checks what a host says about one channel.
type Verifier struct {
	Network protocol.Network
	Host    protocol.RelayID
	// Resolve returns a verified revision of the descriptor that the page does not hold. It
	// returns a zero one if the host has no valid one, and an error only if it could not tell.
	Resolve func(revision int64) (Descriptor, error)
}

// Verified is an event that has been judged. If Fault is nil, at most one of the four objects is
// set; none is for a type that Godwit does not know.
type Verified struct {
	Event
	Author protocol.AccountID
	// Certificate is the signer's.
	Certificate protocol.Certificate
	// Fault says why the event must not be adopted.
	Fault error

	Descriptor *Descriptor
	Post       *Post
	Edit       *Edit
	Delete     *Delete
}

// Verify judges each event of the answer to asked. floor is the revision known to be in force
// before the page: a host cannot bring a former moderator back by naming an older one.
//
// A bad event spoils only itself. Verify fails with bad_gateway if the page as a whole is not a
// proper answer, and otherwise only with an error of Resolve.
func (v Verifier) Verify(asked ReadParams, page Page, floor int64) ([]Verified, error) {
	signers, err := page.signers(v.Network)
	err = protocol.First(err, page.answers(asked))
	if err != nil {
		return nil, protocol.Errorf(protocol.BadGateway, "the host's answer is not valid: %v", err)
	}
	descriptors := map[int64]Descriptor{}
	events := make([]Verified, len(page.Events))
	for i, event := range page.Events {
		e := v.open(asked.ChannelID, event, signers[event.Signer])
		content := e.Post != nil || e.Edit != nil || e.Delete != nil
		switch {
		case e.Fault != nil:
		case e.Descriptor != nil:
			descriptors[e.DescriptorRev], floor = *e.Descriptor, max(floor, e.DescriptorRev)
		case content && e.DescriptorRev < floor:
			e.Fault = protocol.Errorf(protocol.Forbidden, "it relies on settings that had been replaced")
		case content:
			d, known := descriptors[e.DescriptorRev]
			if !known {
				d, err = v.Resolve(e.DescriptorRev)
				if err != nil {
					return nil, err
				}
				descriptors[e.DescriptorRev] = d
			}
			e.Fault = protocol.Require(!d.IsZero(), "the settings that it relies on are missing")
			if e.Fault == nil {
				e.Fault = d.CheckWriter(e.Author)
			}
		}
		events[i] = e
		if e.Fault != nil {
			events[i] = Verified{Event: event, Fault: e.Fault}
		}
	}
	return events, nil
}

// open reads an event's payload, and checks all that needs no other event.
func (v Verifier) open(id ID, event Event, signer protocol.Certificate) Verified {
	e := Verified{Event: event, Author: signer.Account, Certificate: signer}
	typ, err := event.Payload.Type()
	about := id
	switch typ {
	case typeDescriptor:
		e.Descriptor = new(Descriptor)
		err = e.Descriptor.UnmarshalJSON(event.Payload)
		if err == nil {
			about, err = e.Descriptor.ChannelID, protocol.First(
				protocol.Require(e.Descriptor.Revision == event.DescriptorRev, "descriptor_rev is not the descriptor's revision"),
				e.Descriptor.Verify(v.Network, v.Host, signer))
		}
	case TypePost:
		e.Post = new(Post)
		err = e.Post.UnmarshalJSON(event.Payload)
		if err == nil {
			about, err = e.Post.ChannelID, e.Post.Verify(v.Network, signer.SigningKey)
		}
	case TypeEdit:
		e.Edit = new(Edit)
		err = e.Edit.UnmarshalJSON(event.Payload)
		if err == nil {
			about, err = e.Edit.ChannelID, protocol.First(e.Edit.precedes(event), e.Edit.Verify(v.Network, signer.SigningKey))
		}
	case TypeDelete:
		e.Delete = new(Delete)
		err = e.Delete.UnmarshalJSON(event.Payload)
		if err == nil {
			about, err = e.Delete.ChannelID, protocol.First(e.Delete.precedes(event), e.Delete.Verify(v.Network, signer.SigningKey))
		}
	}
	creation := typ == typeDescriptor && event.DescriptorRev == 0
	e.Fault = protocol.First(err,
		protocol.Require(about == id, "it belongs to another channel"),
		protocol.Require(creation == (event.Sequence == 0), "the first event, and no other, must create the channel"))
	return e
}

func (t Target) precedes(event Event) error {
	return protocol.Require(t.Sequence < event.Sequence, "it names a post that comes after it")
}

func (p Page) signers(n protocol.Network) (protocol.Devices, error) {
	signers := make(protocol.Devices, len(p.Certificates))
	for _, c := range p.Certificates {
		if err := c.Verify(n); err != nil {
			return nil, err
		}
		signers[c.ID(n)] = c
	}
	for _, e := range p.Events {
		if signers[e.Signer].IsZero() {
			return nil, protocol.Errorf(protocol.BadRequest, "a signer's certificate is missing")
		}
	}
	return signers, protocol.Require(len(signers) == len(p.Certificates), "a certificate is listed twice")
}

func (p Page) answers(asked ReadParams) error {
	last := int64(-1)
	if asked.After != nil {
		last = *asked.After
	}
	for _, e := range p.Events {
		if e.Sequence <= last || asked.Before != nil && e.Sequence >= *asked.Before {
			return protocol.Errorf(protocol.BadRequest, "events are out of order or out of range")
		}
		last = e.Sequence
	}
	return protocol.First(
		protocol.Require(asked.Limit == nil || int64(len(p.Events)) <= *asked.Limit, "there are more events than were asked for"),
		protocol.Require(!p.HasMore || len(p.Events) > 0, "has_more is set on an empty page"),
	)
}
