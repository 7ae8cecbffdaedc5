// Package channel holds the wire objects of channel.host.v1, Meshline's public channels, with the
// rules that host and reader share. It follows the conventions of package protocol and does no I/O.
package channel

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// The type, limits and statuses of a [Descriptor].
const (
	typeDescriptor = "meshline.channel.descriptor"

	MaxDescriptorSize  = 8 << 10
	maxDescriptionSize = 4 << 10
	MaxModerators      = 10

	Active = "active"
	Closed = "closed"
)

const signatureField = "device_signature"

// ID names a channel. It is derived from the channel's [Origin].
type ID string

// UnmarshalText accepts only the canonical form.
func (id *ID) UnmarshalText(text []byte) error { return protocol.ReadID(id, "chan_", text) }

// Origin is the part of a descriptor that makes a channel what it is.
type Origin struct {
	Nonce   protocol.Bytes     `json:"nonce"`
	Creator protocol.AccountID `json:"creator"`
	RelayID protocol.RelayID   `json:"relay_id"`
}

// ID derives the channel's ID.
func (o Origin) ID(n protocol.Network) ID {
	hash := n.Hash(o.identity())
	return ID("chan_" + protocol.Bytes(hash[:16]).String())
}

func (o Origin) identity() protocol.Doc {
	return protocol.MustEncode(o).With("$type", protocol.MustEncode("meshline.channel.identity"))
}

// Settings is what the owner may change.
type Settings struct {
	Name        string               `json:"name"`
	Description string               `json:"description,omitzero"`
	Moderators  []protocol.AccountID `json:"moderators,omitempty"`
}

// Descriptor is one revision of a channel's identity and settings, signed by a device of its owner.
type Descriptor struct {
	DescriptorBody
	protocol.Signed
}

// DescriptorBody holds the known fields of a [Descriptor].
type DescriptorBody struct {
	ChannelID ID `json:"channel_id"`
	Origin
	Settings
	Revision  int64              `json:"revision"`
	Status    string             `json:"status"`
	CreatedAt int64              `json:"created_at"`
	UpdatedAt int64              `json:"updated_at"`
	Signature protocol.Signature `json:"device_signature"`
}

// Check implements [protocol.Checker].
func (d DescriptorBody) Check() error {
	return protocol.First(
		protocol.Require(len(d.Nonce) == 16, "nonce must be 16 bytes"),
		protocol.CheckText("name", d.Name, protocol.MaxNameSize),
		protocol.CheckOptionalText("description", d.Description, maxDescriptionSize),
		protocol.Require(len(d.Moderators) <= MaxModerators, "a channel has at most 10 moderators"),
		protocol.Require(distinct(d.Moderators), "a moderator is listed twice"),
		protocol.Require(!slices.Contains(d.Moderators, d.Creator), "the owner cannot also be a moderator"),
		protocol.Require(d.Revision >= 0, "revision is negative"),
		protocol.Require(d.Status == Active || d.Status == Closed, "status must be active or closed"),
	)
}

func distinct[T comparable](items []T) bool {
	return protocol.Distinct(items, func(item T) T { return item })
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (d *Descriptor) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&d.Signed, &d.DescriptorBody, data, protocol.Rules{Type: typeDescriptor, MaxSize: MaxDescriptorSize})
}

// NewDescriptor signs revision 0 of a channel. The origin's nonce must be 16 new random bytes.
func NewDescriptor(n protocol.Network, device *protocol.Device, origin Origin, s Settings, now time.Time) (Descriptor, error) {
	return protocol.SignNew[Descriptor](n, typeDescriptor, DescriptorBody{
		ChannelID: origin.ID(n), Origin: origin, Settings: s,
		Status: Active, CreatedAt: now.Unix(), UpdatedAt: now.Unix(),
	}, device, signatureField)
}

// Revise signs the next revision, with new settings. Fields that Godwit does not know carry over.
func (d Descriptor) Revise(n protocol.Network, device *protocol.Device, s Settings, now time.Time) (Descriptor, error) {
	settings, err := protocol.Encode(s)
	if err != nil {
		return Descriptor{}, err
	}
	doc, err := d.successor(Active, d.Revision+1, now.Unix())
	if err != nil {
		return Descriptor{}, err
	}
	var next Descriptor
	err = next.UnmarshalJSON(n.Sign(patch(doc.Without("description", "moderators"), settings), device, signatureField))
	return next, err
}

// Close signs the request that ends the channel for good.
func (d Descriptor) Close(n protocol.Network, device *protocol.Device, now time.Time) (CloseParams, error) {
	doc, err := d.successor(Closed, d.Revision+1, now.Unix())
	if err != nil {
		return CloseParams{}, err
	}
	signature := protocol.Signature(device.Sign(n.Input(doc, signatureField)))
	return CloseParams{d.ChannelID, d.Revision + 1, now.Unix(), signature}, nil
}

// Final rebuilds the descriptor that a request to close d has signed. It does not verify it.
func (d Descriptor) Final(p CloseParams) (Descriptor, error) {
	doc, err := d.successor(Closed, p.Revision, p.UpdatedAt)
	if err != nil {
		return Descriptor{}, err
	}
	var final Descriptor
	err = final.UnmarshalJSON(doc.With(signatureField, protocol.MustEncode(p.Signature)))
	return final, err
}

func (d Descriptor) successor(status string, revision, updatedAt int64) (protocol.Doc, error) {
	if err := d.CheckNext(revision); err != nil {
		return nil, err
	}
	return d.JSON().
		With("status", protocol.MustEncode(status)).
		With("revision", protocol.MustEncode(revision)).
		With("updated_at", protocol.MustEncode(updatedAt)), nil
}

// CheckNext refuses, with state_conflict, a revision that cannot follow d.
func (d Descriptor) CheckNext(revision int64) error {
	switch {
	case d.Status == Closed:
		return errClosed
	case d.Revision == protocol.MaxInteger:
		return protocol.Errorf(protocol.StateConflict, "no higher revision is possible")
	case revision != d.Revision+1:
		return protocol.Errorf(protocol.StateConflict, "the channel is at revision %d", d.Revision)
	}
	return nil
}

// Verify checks that d describes a channel on host and that signer, a certificate already
// verified, is its owner's and signed it.
func (d Descriptor) Verify(n protocol.Network, host protocol.RelayID, signer protocol.Certificate) error {
	err := protocol.First(
		protocol.Require(d.ChannelID == d.ID(n), "channel_id is not derived from nonce, creator and relay_id"),
		protocol.Require(d.RelayID == host, "the channel is on another relay"),
		d.CheckOwner(signer.Account),
	)
	if err != nil {
		return err
	}
	return n.VerifyDevice(d.JSON(), signer.SigningKey, d.Signature, signatureField)
}

// CheckOwner refuses, with forbidden, every account but the owner.
func (d Descriptor) CheckOwner(account protocol.AccountID) error {
	if account != d.Creator {
		return protocol.Errorf(protocol.Forbidden, "only the channel's owner may do this")
	}
	return nil
}

// CheckWriter refuses a post, edit or deletion: with forbidden unless account is the owner or a
// moderator, and then with state_conflict if the channel is closed.
func (d Descriptor) CheckWriter(account protocol.AccountID) error {
	switch {
	case account != d.Creator && !slices.Contains(d.Moderators, account):
		return protocol.Errorf(protocol.Forbidden, "only the channel's owner and moderators may write to it")
	case d.Status == Closed:
		return errClosed
	}
	return nil
}

var errClosed = protocol.Errorf(protocol.StateConflict, "the channel is closed")
