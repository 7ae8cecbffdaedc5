package group

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// Pass is the secret in a link that does more than let its holder apply. The host, which knows every
// invite, does not know the pass, and so cannot let itself in.
type Pass [16]byte

func passMAC(key []byte, parts ...string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(strings.Join(parts, "\n")))
	return mac.Sum(nil)
}

// NewPass derives an invite's pass from a client secret, so that the group's administrators can show its link again.
func NewPass(clientSecret protocol.Key32, id InviteID) Pass {
	return Pass(passMAC(clientSecret[:], "godwit.pass", string(id)))
}

// Token returns the registration token that goes with the pass.
func (p Pass) Token() protocol.Bytes { return passMAC(p[:], "godwit.pass.token")[:protocol.TokenSize] }

func (p Pass) signer() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(passMAC(p[:], "godwit.pass.key"))
}

// Key returns the public key that checks the pass's proofs.
func (p Pass) Key() protocol.Key32 { return protocol.Key32(p.signer()[ed25519.SeedSize:]) }

func (a ApplicationBody) claim() []byte {
	return []byte(strings.Join([]string{"godwit.pass.proof", string(a.Group), string(a.Invite), string(a.Account), protocol.Bytes(a.Key[:]).String()}, "\n"))
}

// Prove returns the application with a proof, good for its account and key alone, that the applicant has the pass.
func (p Pass) Prove(a ApplicationBody) ApplicationBody {
	a.RawProof = protocol.MustEncode(protocol.Bytes(ed25519.Sign(p.signer(), a.claim())))
	return a
}

// Proves reports whether the invite asks for approval unasked, and the applicant has its pass.
func (a ApplicationBody) Proves(invite Invite) bool {
	key := invite.Powers().Approve
	return key != nil && ed25519.Verify(key[:], a.claim(), lenient[protocol.Bytes](a.RawProof))
}

// Powers is what an invite's link does beyond letting its holder apply.
type Powers struct {
	// Commitment names the client secret from which the [Pass] is derived.
	Commitment protocol.Digest `json:"client_secret_commitment"`
	// Approve is the pass's key, if those who have the pass are to be approved unasked.
	Approve *protocol.Key32 `json:"approve,omitzero"`
	Admit   *Admission      `json:"admit,omitzero"`
}

// Admission is the relay on which a link's holder may open an account.
type Admission struct {
	Relay protocol.RelayHint `json:"relay"`
	// TokenHash is empty if the relay needs no token.
	TokenHash protocol.Bytes `json:"token_hash,omitzero"`
}

// Powers returns the invite's powers, or none if it has no valid ones or no limit on its uses.
func (i InviteBody) Powers() Powers {
	if i.MaxUses == nil {
		return Powers{}
	}
	return lenient[Powers](i.RawPowers)
}

// Arrival says by whose link the members of an approval came.
type Arrival struct {
	Inviter protocol.AccountID `json:"inviter"`
	// Unasked is set if the link approved them, and no person did.
	Unasked bool `json:"unasked,omitzero"`
}

// Arrival returns the approver's word on how the members came, which is zero if there is no valid one.
func (a Approval) Arrival() Arrival { return lenient[Arrival](a.RawArrival) }

// lenient reads a field that other clients sign without knowing it. One that is not valid is as good as none.
func lenient[T any](doc protocol.Doc) (value T) {
	if protocol.Decode(doc, &value) != nil {
		return *new(T)
	}
	return value
}
