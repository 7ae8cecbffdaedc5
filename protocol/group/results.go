package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// Receipt is the result of group.message.send.
type Receipt struct {
	Sequence int64 `json:"sequence"`
}

// Check implements [protocol.Checker].
func (r Receipt) Check() error { return protocol.Require(r.Sequence > 0, "sequence must be positive") }

// KeyPage is the result of group.key.sync.
type KeyPage struct {
	Keys    []KeyEntry `json:"keys"`
	HasMore bool       `json:"has_more"`
}

// KeyEntry holds both secrets of an epoch. Client is left out where it would repeat the commitment
// and the member key of the entry before it in the page.
type KeyEntry struct {
	Epoch  int64 `json:"epoch"`
	Client *Box  `json:"client_secret_box,omitzero"`
	Relay  Box   `json:"relay_secret_box"`
}

// Check implements [protocol.Checker].
func (p KeyPage) Check() error {
	last := int64(-1)
	for _, key := range p.Keys {
		if key.Epoch <= last {
			return protocol.Errorf(protocol.BadRequest, "the keys are out of order")
		}
		last = key.Epoch
	}
	return protocol.Require(len(p.Keys) > 0 || !p.HasMore, "an empty page cannot have more")
}

// Prepared is the result of group.secret.rotation.prepare.
type Prepared struct {
	Prepared  int64 `json:"prepared"`
	ExpiresAt int64 `json:"expires_at"`
}

// Period says how long a recovery request waits for its approval.
type Period struct {
	AcceptedAt int64 `json:"accepted_at"`
	ExpiresAt  int64 `json:"expires_at"`
}

// InviteStatus is the result of group.invite.resolve.
type InviteStatus struct {
	Invite Invite               `json:"invite"`
	Signer protocol.Certificate `json:"signer_certificate"`
	Uses   int64                `json:"uses"`
}

// InviteList is the result of group.invite.list.
type InviteList struct {
	Invites      []ListedInvite         `json:"invites"`
	Certificates []protocol.Certificate `json:"certificates"`
	Next         Cursor                 `json:"next,omitzero"`
}

// ListedInvite is one entry of an [InviteList].
type ListedInvite struct {
	Invite Invite            `json:"invite"`
	Signer protocol.DeviceID `json:"signer_device_id"`
	Uses   int64             `json:"uses"`
}

// Verify checks every certificate, and every invite with its own.
func (l InviteList) Verify(n protocol.Network) error {
	signers, err := verifyCertificates(n, l.Certificates)
	for _, entry := range l.Invites {
		if err == nil {
			err = entry.Invite.Verify(n, signers[entry.Signer])
		}
	}
	return err
}

// ApplicationList is the result of group.application.list.
type ApplicationList struct {
	Applications []ListedApplication `json:"applications"`
	Next         Cursor              `json:"next,omitzero"`
}

// ListedApplication is one entry of an [ApplicationList].
type ListedApplication struct {
	Application Application          `json:"application"`
	Signer      protocol.Certificate `json:"signer_certificate"`
	AcceptedAt  int64                `json:"accepted_at"`
}

// RecoveryList is the result of group.member.recovery.list.
type RecoveryList struct {
	Requests []ListedRecovery `json:"requests"`
	Next     Cursor           `json:"next,omitzero"`
}

// ListedRecovery is one entry of a [RecoveryList].
type ListedRecovery struct {
	Request Recovery             `json:"request"`
	Signer  protocol.Certificate `json:"signer_certificate"`
	Period
}
