// Package direct sends and receives what goes from account to account: chat messages, notes to
// self, and the encrypted objects of other packages.
package direct

import (
	"context"
	"sync"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Carrier is the outbox's carrier for direct chats.
type Carrier struct {
	Ratchet *ratchet.Ratchet

	self   *account.Self
	people *contacts.Contacts
	outbox *outbox.Outbox
	inbox  *inbox.Inbox
	// mentioned reports whether a text mentions the user.
	mentioned func(text string, from protocol.AccountID) bool

	// fillers make the real objects for placeholders, by $type.
	fillers map[string]func(*profile.Tx, protocol.Doc) protocol.Doc

	// unproven holds, by chat and relay, since when a former home has been asked in vain.
	unproven sync.Map
}

// New returns the carrier, and registers it with the outbox and the inbox.
func New(parts *core.Core, people *contacts.Contacts) *Carrier {
	c := &Carrier{self: parts.Self, people: people, outbox: parts.Outbox, inbox: parts.Inbox, mentioned: parts.MentionedDirectly}
	c.fillers = map[string]func(*profile.Tx, protocol.Doc) protocol.Doc{}
	c.Ratchet = ratchet.New(c.self, c.outbox, c.inbox, c, parts.Log)
	people.Book.OnResendSettings(c.Ratchet.AskAgain)
	people.Book.OnDevices(c.Ratchet.NoteDevices)
	people.Blocks.OnDropped(c.Ratchet.AskForAll)
	c.outbox.Register(history.Direct, c)
	c.outbox.Observe(c.onOutbox)
	c.inbox.Handle(protocol.TypeDirectMessage, people.Gate.RefuseRemoved(people.Gate.Messages(c.onMessage)))
	return c
}

// RecallContacts implements [ratchet.Courier].
func (c *Carrier) RecallContacts(ctx context.Context) error { return c.people.Backup.Recall(ctx) }

// Remind implements [ratchet.Courier].
func (c *Carrier) Remind(tx *profile.Tx, account protocol.AccountID) {
	c.people.Book.Remind(tx, account)
}
