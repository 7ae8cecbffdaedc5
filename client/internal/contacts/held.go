package contacts

import (
	"bytes"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// heldMessage came from someone who is not a contact yet. Its sender sees it as delivered, so it is
// kept until the user decides: then it is shown, or returned.
type heldMessage struct {
	Header                  protocol.Header
	Signer                  protocol.Certificate
	Content                 protocol.Doc
	ForwardSecret, AfterGap bool
	PostQuantum             bool `json:",omitzero"`
}

const (
	held      = profile.Table[heldMessage]("contact_held") // by blinded account and number
	heldBytes = profile.Table[int]("contact_held_bytes")   // by blinded account

	// maxHeld bounds what is held for one person. More is returned.
	maxHeld = 1 << 20
)

// Gate stands before the inbox's handlers, and lets through only those who may write.
type Gate struct {
	self     *account.Self
	book     *Book
	resolver *Resolver
}

// Messages passes to handle what the user's own devices and contacts send. What others send is held or
// returned, and lost only if they are blocked or have never been more than a stranger.
func (g *Gate) Messages(handle inbox.Handler) inbox.Handler {
	return func(tx *profile.Tx, in inbox.Incoming) error {
		if in.Own {
			return handle(tx, in)
		}
		p := Get(tx, in.Envelope.From)
		if p.Blocked || p.Relation == Stranger && p.UpdatedAt == 0 {
			return errStranger
		}
		if p.MayWrite() {
			if err := handle(tx, in); err != nil {
				return err
			}
		} else if room := g.hold(tx, p, in); !room {
			g.book.sayEnded(tx, p, returnable(in.Content))
		}
		// What was held, and so has no JSON, is old news; a receipt proves nothing.
		ev := event{kind: theyWrite}
		if next, _ := p.next(ev); next != p.Pair && in.Envelope.JSON() != nil && in.Content.Is(protocol.TypeDirectMessage) {
			g.book.step(tx, p, ev)
		}
		return nil
	}
}

// Changes is [Gate.Messages] for what only changes a chat's past or its timer. That is taken from a
// former contact too, as it may have crossed the removal, unless what it changes may be held.
func (g *Gate) Changes(handle inbox.Handler) inbox.Handler {
	gated := g.Messages(handle)
	return func(tx *profile.Tx, in inbox.Incoming) error {
		p := Get(tx, in.Envelope.From)
		if _, hasChat := history.GetChat(tx, string(p.Account)); hasChat && p.UpdatedAt != 0 && !p.Blocked && !heldBytes.Has(tx, tx.Blind(string(p.Account))) {
			return handle(tx, in)
		}
		return gated(tx, in)
	}
}

// hold keeps a message, unless it is to be returned.
func (g *Gate) hold(tx *profile.Tx, p Person, in inbox.Incoming) bool {
	key := tx.Blind(string(p.Account))
	before, _ := heldBytes.Get(tx, key)
	size := before + len(in.Content) + len(in.Signer.JSON())
	if _, say := p.next(event{kind: theyWrite}); say == ending && addresses.Has(tx, key) || size > maxHeld {
		return false
	}
	if p.Relation == Stranger && before == 0 {
		history.AddNotice(tx, string(p.Account), history.NoticeEvent, p.Name()+" has written, and cannot be told that you are not contacts. Add their invite to read it.", g.self.Now())
	}
	heldBytes.Put(tx, key, size)
	held.Put(tx, key.Then(held.Next(tx)), heldMessage{in.Envelope.Header, in.Signer, in.Content, in.ForwardSecret, in.AfterGap, in.PostQuantum})
	return true
}

// RewriteHeld replaces what is held for a person by what rewrite makes of it, and drops it if that is nil.
func RewriteHeld(tx *profile.Tx, account protocol.AccountID, rewrite func(protocol.Header, protocol.Doc) protocol.Doc) {
	person := tx.Blind(string(account))
	size, holding := heldBytes.Get(tx, person)
	if !holding {
		return
	}
	for key, m := range held.Scan(tx, profile.Range{Prefix: person}) {
		content := rewrite(m.Header, m.Content)
		if bytes.Equal(content, m.Content) {
			continue
		}
		size += len(content) - len(m.Content)
		m.Content = content
		if content == nil {
			held.Delete(tx, key)
		} else {
			held.Put(tx, key, m)
		}
		heldBytes.Put(tx, person, size)
		tx.NoteErased()
	}
}

// takeHeld removes and returns what is held for a person, oldest first.
func takeHeld(tx *profile.Tx, account protocol.AccountID) (list []heldMessage) {
	if !heldBytes.Delete(tx, tx.Blind(string(account))) {
		return nil
	}
	for key, m := range held.Scan(tx, profile.Range{Prefix: tx.Blind(string(account))}) {
		held.Delete(tx, key)
		list = append(list, m)
	}
	return list
}

// release applies what was held for someone who may now write.
func (b *Book) release(tx *profile.Tx, account protocol.AccountID) {
	for _, m := range takeHeld(tx, account) {
		in := inbox.Incoming{Signer: m.Signer, Content: m.Content, ForwardSecret: m.ForwardSecret, PostQuantum: m.PostQuantum, AfterGap: m.AfterGap}
		in.Envelope.Header = m.Header
		b.inbox.Replay(tx, in)
	}
}

// returnHeld tells someone whom the user does not want which of their messages will not be shown.
func (b *Book) returnHeld(tx *profile.Tx, p Person) {
	if !p.Blocked && !addresses.Has(tx, tx.Blind(string(p.Account))) {
		return
	}
	for _, m := range takeHeld(tx, p.Account) {
		if ids := returnable(m.Content); !p.Blocked && ids != nil {
			b.sayEnded(tx, p, ids)
		}
	}
}

// returnable returns the ID by which the sender knows a chat message, if it has one.
func returnable(content protocol.Doc) []string {
	var m protocol.DirectMessage
	if !content.Is(protocol.TypeDirectMessage) || protocol.Decode(content, &m) != nil || m.LocalID == "" {
		return nil
	}
	return []string{m.LocalID}
}
