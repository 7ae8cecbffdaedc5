package group

import (
	"maps"
	"slices"

	"github.com/godwit-im/godwit/protocol"
)

// A group's ID is bound to its host, so it moves by way of a successor. The successor's creation
// holds an [Origin], and a signed [Pointer] leads the members there.

// TypePointer is the $type of a [Pointer].
const TypePointer = "godwit.group.pointer"

// MaxFormer is how many of a group's earlier IDs are listed.
const MaxFormer = 32

// Lineage says which groups a successor continues.
type Lineage struct {
	// Former lists their IDs, oldest first.
	Former []ID `json:"former,omitzero"`
	// Base is added to each of the successor's sequences, so that all of them follow its predecessors'.
	Base int64 `json:"base,omitzero"`
}

// Check implements [protocol.Checker].
func (l Lineage) Check() error {
	return protocol.Require(0 < len(l.Former) && len(l.Former) <= MaxFormer && l.Base > 0, "a successor has former IDs, and a base")
}

// Origin is what a successor takes over. It is its creator's claim.
type Origin struct {
	Lineage
	// ReadThrough is the last of the predecessor's sequences that the creator had read.
	ReadThrough int64 `json:"read_through"`
	// EarlierReads holds the same for each of the moves before, by the ID that it left.
	EarlierReads map[ID]int64 `json:"earlier_read_through,omitempty"`
	Members      []Returning  `json:"members"`
}

// Returning is a member of the predecessor.
type Returning struct {
	Account protocol.AccountID `json:"account"`
	Admin   bool               `json:"admin,omitzero"`
	// Began is the sequence at which the membership did.
	Began int64 `json:"began"`
	Naming
}

// Origin returns what the group continues, or the zero value if there is no valid claim.
func (c Create) Origin() (o Origin) {
	if c.RawOrigin == nil || protocol.Decode(c.RawOrigin, &o) != nil {
		return Origin{}
	}
	return o
}

func baseOf(creation protocol.Doc) int64 {
	if !creation.IsObject() {
		return 0
	}
	return Create{RawOrigin: creation.Get("godwit_origin")}.Origin().Base
}

// Rebase adds the base to the sequences of a page that follows s.
func (p *Page) Rebase(s State) {
	base := s.Base
	if !s.Exists() && len(p.Events) > 0 {
		base = baseOf(p.Events[0].Payload)
	}
	for i := range p.Events {
		p.Events[i].Sequence += base
	}
	if p.Head > 0 {
		p.Head += base
	}
}

func (s *State) takeOver(o Origin) {
	s.Lineage, s.ReadThrough, s.EarlierReads = o.Lineage, o.ReadThrough, o.EarlierReads
	for _, m := range o.Members {
		if s.Awaited == nil {
			s.Awaited = map[protocol.AccountID]Member{}
		}
		role := RoleMember
		if m.Admin {
			role = RoleAdmin
		}
		s.Awaited[m.Account] = Member{Role: role, Name: m.Name(), Returned: true, Began: m.Began}
	}
}

// ReadThroughOf returns how far a former group had been read by whoever moved it.
func (s State) ReadThroughOf(former ID) int64 {
	if sequence, ok := s.EarlierReads[former]; ok {
		return min(max(sequence, 0), s.ReadThrough)
	}
	return s.ReadThrough
}

// enrol makes an account a member. An administrator who returns stays awaited until the role is given back.
func (s *State) enrol(e Enrolment, role Role) {
	was := s.Awaited[e.Account]
	s.Members[e.Account] = Member{Role: role, Key: e.Key, Since: s.Sequence, Name: e.Name(), Returned: was.Returned, Began: was.Began}
	if was.Role != RoleAdmin || role == RoleOwner {
		delete(s.Awaited, e.Account)
	}
}

// Start returns the sequence at which the membership began, which may lie before a move.
func (m Member) Start() int64 {
	if m.Returned {
		return m.Began
	}
	return m.Since
}

// Belonging returns a member as people see it: also one who has yet to follow a move, and with the
// role that is being given back. Its Role is empty for anybody else.
func (s State) Belonging(account protocol.AccountID) Member {
	member, in := s.Members[account]
	awaited, isAwaited := s.Awaited[account]
	switch {
	case !in:
		return awaited
	case isAwaited:
		member.Role = awaited.Role
	}
	return member
}

// Everyone returns [State.Belonging] for all who belong. The result must not be changed.
func (s State) Everyone() map[protocol.AccountID]Member {
	if len(s.Awaited) == 0 {
		return s.Members
	}
	all := maps.Clone(s.Members)
	for account := range s.Awaited {
		all[account] = s.Belonging(account)
	}
	return all
}

// Absent lists those who belong, and have yet to follow a move.
func (s State) Absent() []protocol.AccountID {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Awaited)), func(account protocol.AccountID) bool { return s.Members[account].Role != "" })
}

// Pointer tells a group's members where its successor is, and lets them apply there.
type Pointer struct {
	PointerBody
	protocol.Signed
}

// PointerBody holds the known fields of a [Pointer].
type PointerBody struct {
	Group ID `json:"group_id"`
	Lineage
	Host      protocol.RelayHint   `json:"relay"`
	Invite    InviteID             `json:"invite_id"`
	ExpiresAt int64                `json:"expires_at"`
	Signer    protocol.Certificate `json:"signer_certificate"`
	Signature protocol.Signature   `json:"device_signature"`
}

// Sign makes the pointer.
func (p PointerBody) Sign(n protocol.Network, device protocol.Signer) (Pointer, error) {
	return protocol.SignNew[Pointer](n, TypePointer, p, device, signatureField)
}

// UnmarshalJSON checks the structure and keeps the JSON.
func (p *Pointer) UnmarshalJSON(data []byte) error {
	return protocol.ReadSigned(&p.Signed, &p.PointerBody, data, protocol.Rules{Type: TypePointer, MaxSize: 16 << 10})
}

// Verify checks the certificate, and that its device signed this. Who may sign is for the reader to say.
func (p Pointer) Verify(n protocol.Network) error {
	return verifyOwn(n, p.JSON(), p.Signature, p.Signer.Account, p.Signer)
}

// Pointer returns the pointer that a closing holds, if it holds one that verifies.
func (c Close) Pointer(n protocol.Network) (p Pointer, ok bool) {
	return p, c.RawPointer != nil && p.UnmarshalJSON(c.RawPointer) == nil && p.Verify(n) == nil
}

// ReadThrough returns the last sequence that a returning member had read before the move, if it says.
func (e Enrolment) ReadThrough() (sequence int64, ok bool) {
	ok = e.RawRead != nil && protocol.Decode(e.RawRead, &sequence) == nil
	return sequence, ok
}

// Passed returns the enrolment as an approval repeats it: without whatever else the applicant put in its fields.
func (e Enrolment) Passed() Enrolment {
	passed := Enrolment{Account: e.Account, Key: e.Key, Naming: Named(e.Name())}
	if sequence, ok := e.ReadThrough(); ok {
		passed.RawRead = protocol.MustEncode(sequence)
	}
	return passed
}

// SuccessorKey derives a member's private key in a successor from that in the predecessor, so that an
// account's devices agree on it unasked.
func SuccessorKey(private protocol.Key32, successor ID) protocol.Key32 {
	return derive(private[:], "godwit.group.successor-key.v1", []byte(successor))
}

// Answers returns the sequence of the message that this one replies to, in a group with this base, or 0.
func (c Content) Answers(base int64) (sequence int64) {
	switch {
	case c.ReplyTo != nil:
		return base + *c.ReplyTo
	case c.RawEarlierReply == nil || protocol.Decode(c.RawEarlierReply, &sequence) != nil || sequence < 0 || sequence >= base:
		return 0
	}
	return sequence
}

// SetAnswers makes this a reply to the message at a sequence, which may lie before the group's base.
func (c *Content) SetAnswers(sequence, base int64) {
	if sequence > base {
		c.ReplyTo = new(sequence - base)
	} else {
		c.RawEarlierReply = protocol.MustEncode(sequence)
	}
}
