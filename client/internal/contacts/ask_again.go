package contacts

import (
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// fieldLead is where a request has its [sharedLead].
const fieldLead = "godwit_lead"

// sharedLead is what the account's other devices need to make a request again. They read it in their
// copy of the request. Its recipient learns nothing from it, as all of it came from them.
type sharedLead struct {
	Invite protocol.Invite     `json:"invite,omitzero"`
	Relay  *protocol.RelayHint `json:"relay,omitzero"`
}

func (c credentials) lead() sharedLead {
	lead := sharedLead{c.Invite, c.Relay}
	if lead.Relay == nil && !c.Card.IsZero() {
		lead.Relay = new(c.Card.Descriptor.Hint())
	}
	return lead
}

// keepRequest stores what it takes to repeat a request that another of our devices has made.
func keepRequest(tx *profile.Tx, to protocol.AccountID, consent protocol.Consent, leadJSON protocol.Doc) {
	c := credentialsOf(tx, to)
	c.GrantTo = consent.Grant // its signatures say whose removal would end the request
	var lead sharedLead
	if leadJSON != nil && protocol.Decode(leadJSON, &lead) == nil {
		if lead.Invite.Inviter == to {
			c.Invite = lead.Invite
		}
		if c.Card.IsZero() && c.Relay == nil {
			c.Relay = lead.Relay
		}
	}
	c.save(tx, to)
	if r, listed := history.GetRequest(tx, string(to)); listed && consent.Note != nil {
		r.Note = *consent.Note
		history.PutRequest(tx, r)
	}
}

// renewRequest asks a person again if a device that signed the grant in our request is not among
// devices. Their answer needs a living grant, and only a request can bring them one.
func (b *Book) renewRequest(tx *profile.Tx, p Person, devices protocol.Devices) {
	c := credentialsOf(tx, p.Account)
	for signer := range c.GrantTo.Signatures {
		if _, current := devices[signer]; !current {
			c.GrantTo = c.GrantTo.Endorse(b.self.Network, b.self.Device).Prune(b.self.Network, devices)
			c.save(tx, p.Account)
			b.askAgain(tx, p)
			return
		}
	}
}

// askAgain queues the user's request anew, with its note, unless it has yet to go.
func (b *Book) askAgain(tx *profile.Tx, p Person) {
	if e, queued := queuedConsent(tx, p.Account, request); queued && !e.Quiet {
		return
	}
	if last, ok := outbox.Get(tx, p.Sent); ok {
		outbox.Forget(tx, last)
	}
	r, listed := history.GetRequest(tx, string(p.Account))
	p.Sent = b.consent(tx, p.Account, outbox.Entry{Purpose: purposeRequest, Content: consentDoc(request, r.Note)})
	if listed {
		r.Sent = p.Sent
		history.PutRequest(tx, r)
	}
	b.save(tx, p)
}
