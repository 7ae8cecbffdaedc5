package protocol

import (
	"slices"
	"time"
)

// The $type values of the objects that keep contacts in step.
const (
	TypeConsent            = "meshline.contact.consent"
	TypeContactSync        = "meshline.account.contacts.sync"
	TypeDeviceStateChanged = "meshline.device.state.changed"
)

// Consent is a contact request, or the answer to one.
type Consent struct {
	DeviceState DeviceState `json:"device_state"`
	Grant       Grant       `json:"grant"`
	Note        *string     `json:"note,omitzero"`
	// Card is the sender's [Card]. It is read apart, so that a bad one does not spoil the consent.
	Card Doc `json:"godwit_card,omitzero"`
	// Name is the sender's nickname, for a reader who cannot reach the sender's profile yet.
	Name string `json:"godwit_name,omitzero"`
	// Answer marks a consent that answers one, and so needs no answer itself.
	Answer bool `json:"godwit_answer,omitzero"`
	// Contact says that the sender holds the reader as a contact already, and so may be writing.
	Contact bool `json:"godwit_contact,omitzero"`
	// Stamp orders the consent among the sender's [ContactEnded] objects. A client that gives one
	// also confirms acceptances.
	Stamp int64 `json:"godwit_stamp,omitzero"`
	// Via is the group in whose name it asks, if any.
	Via *Via `json:"godwit_group,omitzero"`
}

// Check implements [Checker].
func (c Consent) Check() error {
	if c.Note != nil {
		if err := CheckText("note", *c.Note, MaxNoteSize); err != nil {
			return err
		}
	}
	return CheckOptionalText("godwit_name", c.Name, MaxNameSize)
}

// Verify checks the consent against the envelope that it came in.
func (c Consent) Verify(n Network, envelope Envelope, now time.Time) error {
	cert, current := c.DeviceState.Current(n, now)[envelope.FromDevice]
	if err := First(
		Require(c.DeviceState.Account == envelope.From && current, "the consent is not from a current device of its sender"),
		Require(c.Grant.Grantor == envelope.From && c.Grant.Grantee == envelope.To, "the grant is between other accounts"),
		c.DeviceState.Verify(n),
	); err != nil {
		return err
	}
	return c.Grant.Verify(n, Devices{envelope.FromDevice: cert}, now)
}

// ContactSync carries contact records between one account's devices.
type ContactSync struct {
	// Records holds [ContactRecord] objects unread, so that a bad one does not spoil its batch.
	Records         []Doc `json:"records,omitzero"`
	RequestSnapshot bool  `json:"request_snapshot,omitzero"`
}

// Check implements [Checker].
func (s ContactSync) Check() error {
	named := slices.DeleteFunc(slices.Clone(s.Records), func(r Doc) bool { return r.Get("account") == nil })
	return Require(Distinct(named, func(r Doc) string { return string(r.Get("account")) }), "a contact is listed twice")
}

// The states of a [ContactRecord].
const (
	ContactActive  = "active"
	ContactDeleted = "deleted"
)

// ContactRecord is one contact, or its tombstone, as an account's devices share it.
type ContactRecord struct {
	Account   AccountID `json:"account"`
	Alias     string    `json:"alias,omitzero"`
	Status    string    `json:"status"`
	GrantFrom Grant     `json:"grant_from_contact,omitzero"`
	GrantTo   Grant     `json:"grant_to_contact,omitzero"`
	UpdatedAt int64     `json:"updated_at"`
	// Card and Name are as in [Consent].
	Card Doc    `json:"godwit_card,omitzero"`
	Name string `json:"godwit_name,omitzero"`
}

// Check implements [Checker].
func (r ContactRecord) Check() error {
	return First(
		CheckOptionalText("alias", r.Alias, MaxNameSize),
		CheckOptionalText("godwit_name", r.Name, MaxNameSize),
		Require(r.Status == ContactActive || r.Status == ContactDeleted && r.GrantFrom.IsZero() && r.GrantTo.IsZero(),
			"a contact is active, or deleted and without grants"),
		Require(r.GrantFrom.IsZero() || r.GrantFrom.Grantor == r.Account, "grant_from_contact is from another account"),
		Require(r.GrantTo.IsZero() || r.GrantTo.Grantee == r.Account, "grant_to_contact is for another account"),
	)
}

// Revision is a hint that an account's device state has reached a revision. It is both the
// encrypted object meshline.device.state.changed and the notification device.state.changed.
type Revision struct {
	Revision int64 `json:"revision"`
}

// Check implements [Checker].
func (r Revision) Check() error { return Require(r.Revision >= 0, "revision is negative") }
