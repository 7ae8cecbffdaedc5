package channel

import (
	"reflect"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// A channel's ID is bound to its host, so it moves by way of a successor. The successor's descriptor
// holds a [Lineage], the predecessor's last one a [Pointer], and each earlier post is posted again with a [Copy].

const (
	lineageField = "godwit_origin"
	pointerField = "godwit_pointer"
	copyField    = "godwit_copy"

	// maxFormer is how many of a channel's predecessors are listed: the first, and the latest.
	maxFormer = 12
)

// Former is a predecessor's [Origin] without the creator, so that only an owner's own channels can be named.
type Former struct {
	Nonce   protocol.Bytes   `json:"nonce"`
	RelayID protocol.RelayID `json:"relay_id"`
}

// Lineage says which channels a successor continues.
type Lineage struct {
	// Former lists them, oldest first.
	Former []Former `json:"former"`
	// Base is added to each of the successor's sequences, so that all of them follow its predecessors'.
	Base int64 `json:"base"`
}

// Check implements [protocol.Checker].
func (l Lineage) Check() error {
	return protocol.Require(0 < len(l.Former) && len(l.Former) <= maxFormer && l.Base > 0, "a successor has predecessors, and a base")
}

// optional decodes one of Godwit's additions. One that is not valid counts as absent.
func optional[T int64 | Lineage | Pointer | Copy](doc protocol.Doc, field string) (value T, ok bool) {
	if !doc.IsObject() || doc.Get(field) == nil || protocol.Decode(doc.Get(field), &value) != nil {
		return *new(T), false
	}
	return value, true
}

// Lineage returns what the channel continues, or the zero value.
func (d Descriptor) Lineage() Lineage {
	l, _ := optional[Lineage](d.JSON(), lineageField)
	return l
}

// IDs lists what the channel has been called, from its first ID to its present one.
func (d Descriptor) IDs(n protocol.Network) (ids []ID) {
	for _, f := range d.Lineage().Former {
		ids = append(ids, Origin{f.Nonce, d.Creator, f.RelayID}.ID(n))
	}
	return append(ids, d.ChannelID)
}

// Continues reports whether d is a later home of the channel that earlier describes. Both must have been verified.
func (d Descriptor) Continues(n protocol.Network, earlier Descriptor) bool {
	return d.IDs(n)[0] == earlier.IDs(n)[0] && d.Lineage().Base > earlier.Lineage().Base
}

// DeriveMessageID returns a message ID that is the same whenever a post is made for the same purpose,
// so that the host takes it once.
func DeriveMessageID(n protocol.Network, id ID, purpose string, sequence int64) protocol.MessageID {
	return protocol.MessageID("msg_" + derive(n, id, purpose, sequence).String())
}

func derive(n protocol.Network, id ID, purpose string, sequence int64) protocol.Bytes {
	hash := n.Hash(protocol.MustEncode(struct {
		Type     string `json:"$type"`
		Channel  ID     `json:"channel_id"`
		Purpose  string `json:"purpose"`
		Sequence int64  `json:"sequence"`
	}{"godwit.channel.derived", id, purpose, sequence}))
	return hash[:16]
}

// Successor signs revision 0 of the channel that continues d on host. head is d's last known sequence.
// Its ID depends on d and host alone, so all tries and all of the owner's devices make the same channel.
func (d Descriptor) Successor(n protocol.Network, device *protocol.Device, host protocol.RelayID, head int64, now time.Time) (Descriptor, error) {
	l := d.Lineage()
	l.Base += (min(head, 1<<48)>>32 + 2) << 32
	l.Former = append(l.Former, Former{d.Nonce, d.RelayID})
	if len(l.Former) > maxFormer {
		l.Former = slices.Delete(l.Former, 1, 2)
	}
	origin := Origin{derive(n, d.ChannelID, "successor on "+string(host), 0), d.Creator, host}
	return protocol.SignNew[Descriptor](n, typeDescriptor, struct {
		DescriptorBody
		Lineage Lineage `json:"godwit_origin"`
	}{DescriptorBody{
		ChannelID: origin.ID(n), Origin: origin, Settings: d.Settings,
		Status: Active, CreatedAt: now.Unix(), UpdatedAt: now.Unix(),
	}, l}, device, signatureField)
}

// Pointer says where a channel has gone. It counts only inside something that the owner has signed.
type Pointer struct {
	Channel ID                 `json:"channel_id"`
	Host    protocol.RelayHint `json:"relay"`
}

// Pointer returns where the channel has moved, if it has.
func (d Descriptor) Pointer() (Pointer, bool) { return optional[Pointer](d.JSON(), pointerField) }

// Point is [Descriptor.Revise] with a pointer added, which then carries over into the closing.
func (d Descriptor) Point(n protocol.Network, device *protocol.Device, p Pointer, s Settings, now time.Time) (Descriptor, error) {
	plain, err := d.Revise(n, device, s, now)
	if err != nil {
		return Descriptor{}, err
	}
	var next Descriptor
	err = next.UnmarshalJSON(n.Sign(plain.JSON().With(pointerField, protocol.MustEncode(p)), device, signatureField))
	return next, err
}

// Copy says which earlier post a post of the owner's repeats.
type Copy struct {
	// Sequence is the original's, with its channel's base added.
	Sequence   int64              `json:"sequence"`
	Author     protocol.AccountID `json:"author"`
	AcceptedAt int64              `json:"accepted_at"`
	MessageID  protocol.MessageID `json:"message_id,omitzero"`
	Edited     bool               `json:"edited,omitzero"`
	Proof      *Proof             `json:"proof,omitzero"`
}

// Copy returns what the post repeats, if it says so. That counts only if the owner has signed it.
func (p Post) Copy() (Copy, bool) { return optional[Copy](p.JSON(), copyField) }

// Bare returns the state without the account of its original.
func (s State) Bare() State { return State{s.Content, s.doc.Without(copyField)} }

// Revised reports whether Godwit has edited the post.
func (s State) Revised() bool { return revisionOf(s.doc) > 0 }

// LocalID returns the post's godwit_id, or nil.
func (s State) LocalID() protocol.Doc { return s.doc.Get("godwit_id") }

// EarlierReply returns the sequence, with its base, of the post from before a move that this one answers, or 0.
func (s State) EarlierReply() int64 {
	sequence, _ := optional[int64](s.doc, "godwit_earlier_reply")
	return max(sequence, 0)
}

// Original returns the sequence, with its base, of the post whose copy is deleted, or 0. A reader
// that comes after the deletion is not served the copy.
func (d Delete) Original() int64 {
	sequence, _ := optional[int64](d.JSON(), "godwit_original")
	return max(sequence, 0)
}

// Proof is the post or the edit in which an author signed what a post says.
type Proof struct {
	Payload protocol.Doc         `json:"payload"`
	Signer  protocol.Certificate `json:"signer_certificate"`
}

// Shows reports whether author has signed content in one of the channels. Files may have changed their addresses.
func (p *Proof) Shows(n protocol.Network, channels []ID, author protocol.AccountID, content Content) bool {
	if p == nil || p.Signer.Account != author || p.Signer.Verify(n) != nil {
		return false
	}
	var post Post
	if post.UnmarshalJSON(p.Payload) == nil {
		return slices.Contains(channels, post.ChannelID) && post.Verify(n, p.Signer.SigningKey) == nil && post.Says(content)
	}
	var edit Edit
	return edit.UnmarshalJSON(p.Payload) == nil &&
		slices.Contains(channels, edit.ChannelID) && edit.Verify(n, p.Signer.SigningKey) == nil && edit.Says(content)
}

// Says reports whether both have the same body and files, wherever those are kept.
func (c Content) Says(other Content) bool {
	return reflect.DeepEqual(c.Body, other.Body) && slices.EqualFunc(c.Attachments, other.Attachments, func(a, b protocol.ContentReference) bool {
		a.URI = b.URI
		return reflect.DeepEqual(a, b)
	})
}
