package protocol

import "time"

// TypeInvite is the $type of an [Invite].
const TypeInvite = "meshline.contact.invite"

// Invite lets whoever holds it read the inviter's devices and send a contact request, until it expires.
type Invite struct {
	InviteBody
	Signed
}

// InviteBody holds the known fields of an [Invite].
type InviteBody struct {
	Inviter   AccountID `json:"inviter"`
	Signer    DeviceID  `json:"signer_device_id"`
	ExpiresAt int64     `json:"expires_at"`
	Signature Signature `json:"device_signature"`
	// Member marks one that was given to a group.
	Member bool `json:"godwit_member,omitzero"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (i *Invite) UnmarshalJSON(data []byte) error {
	return ReadSigned(&i.Signed, &i.InviteBody, data, Rules{Type: TypeInvite})
}

// NewInvite signs an invite.
func NewInvite(n Network, device *Device, inviter AccountID, expires time.Time) (Invite, error) {
	body := InviteBody{Inviter: inviter, Signer: device.Identity(inviter).ID(n), ExpiresAt: expires.Unix()}
	return SignNew[Invite](n, TypeInvite, body, device, "device_signature")
}

// Verify checks the invite against the inviter's current devices.
func (i Invite) Verify(n Network, devices Devices, now time.Time) error {
	cert, ok := devices[i.Signer]
	switch {
	case now.Unix() >= i.ExpiresAt:
		return Errorf(Forbidden, "the invite has expired")
	case !ok || cert.Account != i.Inviter:
		return Errorf(Forbidden, "the device that made the invite is no longer the inviter's")
	}
	return n.VerifyDevice(i.doc, cert.SigningKey, i.Signature, "device_signature")
}

// Authorization is a grant or an invite, or neither if it is zero.
type Authorization struct {
	Grant  Grant
	Invite Invite
}

// IsZero reports whether there is no credential.
func (a Authorization) IsZero() bool { return a.Grant.IsZero() && a.Invite.IsZero() }

// MarshalJSON returns the credential's own JSON.
func (a Authorization) MarshalJSON() ([]byte, error) {
	if a.Grant.IsZero() {
		return a.Invite.doc, nil
	}
	return a.Grant.doc, nil
}

// UnmarshalJSON chooses by $type.
func (a *Authorization) UnmarshalJSON(data []byte) error {
	*a = Authorization{}
	doc, err := Canonical(data)
	if err != nil {
		return err
	}
	switch typ, _ := doc.Type(); typ {
	case TypeGrant:
		return a.Grant.UnmarshalJSON(doc)
	case TypeInvite:
		return a.Invite.UnmarshalJSON(doc)
	}
	return Errorf(BadRequest, "authorization must be a grant or an invite")
}

// Verify checks that the credential lets from reach to, whose current devices are given.
func (a Authorization) Verify(n Network, from, to AccountID, devices Devices, now time.Time) error {
	switch {
	case !a.Grant.IsZero() && a.Grant.Grantor == to && a.Grant.Grantee == from:
		return a.Grant.Verify(n, devices, now)
	case !a.Invite.IsZero() && a.Invite.Inviter == to:
		return a.Invite.Verify(n, devices, now)
	}
	return Errorf(Forbidden, "the authorization is not for these accounts")
}

// typeDeviceQuery is the $type of a [DeviceQuery].
const typeDeviceQuery = "meshline.device.state.resolve"

// DeviceQuery is the signed form of device.state.resolve.
type DeviceQuery struct {
	DeviceQueryBody
	Signed
}

// DeviceQueryBody holds the known fields of a [DeviceQuery].
type DeviceQueryBody struct {
	Account       AccountID     `json:"account"`
	Authorization Authorization `json:"authorization"`
	Signer        Certificate   `json:"signer_certificate"`
	CreatedAt     int64         `json:"created_at"`
	Signature     Signature     `json:"device_signature"`
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (q *DeviceQuery) UnmarshalJSON(data []byte) error {
	return ReadSigned(&q.Signed, &q.DeviceQueryBody, data, Rules{Type: typeDeviceQuery})
}

// DeviceQueryFields are the parameters whose presence makes device.state.resolve a signed query.
var DeviceQueryFields = []string{"$type", "authorization", "signer_certificate", "created_at", "device_signature"}

// NewDeviceQuery signs a query for account's devices.
func NewDeviceQuery(n Network, device *Device, cert Certificate, account AccountID, auth Authorization, now time.Time) (DeviceQuery, error) {
	body := DeviceQueryBody{Account: account, Authorization: auth, Signer: cert, CreatedAt: now.Unix()}
	return SignNew[DeviceQuery](n, typeDeviceQuery, body, device, "device_signature")
}

// Verify checks the signer's certificate and the query's signature, but not its authorization.
func (q DeviceQuery) Verify(n Network) error {
	return First(q.Signer.Verify(n), n.VerifyDevice(q.doc, q.Signer.SigningKey, q.Signature, "device_signature"))
}
