package protocol

import "strings"

// typeProfile is the $type of a [Profile].
const typeProfile = "meshline.profile"

// Profile is what an account tells anyone who knows its ID.
type Profile struct {
	ProfileBody
	Signed
}

// ProfileBody holds the known fields of a [Profile].
type ProfileBody struct {
	Account         AccountID         `json:"account"`
	Nickname        string            `json:"nickname,omitzero"`
	Avatar          *ContentReference `json:"avatar,omitzero"`
	Bio             string            `json:"bio,omitzero"`
	PublicDiscovery bool              `json:"public_discovery"`
	UpdatedAt       int64             `json:"updated_at"`
	DeviceSignature Signature         `json:"device_signature"`
	// Signposts, Godwit's addition, says where the account's channels have moved. It is left unread.
	Signposts Doc `json:"godwit_channels,omitzero"`
}

// Check implements [Checker].
func (p ProfileBody) Check() error {
	return First(
		CheckOptionalText("nickname", p.Nickname, MaxNameSize),
		CheckOptionalText("bio", p.Bio, maxBioSize),
		Require(p.Avatar == nil || strings.HasPrefix(strings.ToLower(p.Avatar.ContentType), "image/"), "avatar must be an image"),
	)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (p *Profile) UnmarshalJSON(data []byte) error {
	return ReadSigned(&p.Signed, &p.ProfileBody, data, Rules{Type: typeProfile, MaxSize: 8 << 10})
}

// NewProfile signs body.
func NewProfile(n Network, device *Device, body ProfileBody) (Profile, error) {
	return SignNew[Profile](n, typeProfile, body, device, "device_signature")
}

// Verify checks that signer, a certificate already verified, signed its own account's profile.
func (p Profile) Verify(n Network, signer Certificate) error {
	if signer.Account != p.Account {
		return Errorf(Forbidden, "the profile belongs to another account")
	}
	return n.VerifyDevice(p.doc, signer.SigningKey, p.DeviceSignature, "device_signature")
}

// ProfileResult is the result of profile.resolve.
type ProfileResult struct {
	Profile Profile     `json:"profile"`
	Signer  Certificate `json:"signer_certificate"`
}

// Verify checks that the result is account's profile, with valid signatures.
func (r ProfileResult) Verify(n Network, account AccountID) error {
	return First(
		Require(r.Profile.Account == account, "the profile belongs to another account"),
		r.Signer.Verify(n),
		r.Profile.Verify(n, r.Signer),
	)
}
