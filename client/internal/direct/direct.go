// Package direct sends and receives what goes from account to account: chat messages, notes to
// self, and the encrypted objects of other packages.
package direct

import (
	"context"
	"log/slog"
	"sync"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/contacts"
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
	book   *contacts.Book
	outbox *outbox.Outbox
	inbox  *inbox.Inbox

	// unproven holds, by attempt ID, since when a former home has been asked in vain.
	unproven sync.Map
}

// New returns the carrier, and registers it with the outbox and the inbox.
func New(self *account.Self, book *contacts.Book, out *outbox.Outbox, in *inbox.Inbox, log *slog.Logger) *Carrier {
	c := &Carrier{self: self, book: book, outbox: out, inbox: in}
	c.Ratchet = ratchet.New(self, out, in, c, log)
	book.OnRestate(c.Ratchet.AskAgain)
	book.Missed = c.Ratchet.AskForAll
	out.Carry(history.Direct, c)
	out.Observe(c.onOutbox)
	in.Handle(protocol.TypeDirectMessage, book.Gate(c.onMessage))
	return c
}

// RecallContacts implements [ratchet.Courier].
func (c *Carrier) RecallContacts(ctx context.Context) error { return c.book.Recall(ctx) }

// Remind implements [ratchet.Courier].
func (c *Carrier) Remind(tx *profile.Tx, account protocol.AccountID) { c.book.Remind(tx, account) }
