package contacts

import (
	"context"
	"sync"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/synced"
)

// Contacts is the parts of this package, for one profile.
type Contacts struct {
	Book          *Book
	Resolver      *Resolver
	Gate          *Gate
	Blocks        *BlockList
	Backup        *ListBackup
	Introductions *Introductions
}

// New registers with the inbox and the outbox. It starts nothing.
func New(c *core.Core, values *synced.Map) *Contacts {
	self, parts := c.Self, &listParts{c.Self, c.Outbox}
	book := &Book{self: self, outbox: c.Outbox, inbox: c.Inbox, values: values, parts: parts}
	blocks := &BlockList{self: self}
	resolver := &Resolver{self, book, blocks}
	(&receiver{self, c.Outbox, c.Inbox, values, book, resolver}).register()
	c.Outbox.Register(uploadKind, outbox.OneAtATime(uploader{self, parts, blocks}))
	c.Outbox.Observe(book.onOutbox)
	self.OnDevices(book.onOwnDevices)
	self.OnUpgrade(book.onOwnUpgrade)
	self.OnRepeat(book.sendAll)
	return &Contacts{book, resolver, &Gate{self, book, resolver}, blocks, &ListBackup{self: self, book: book}, &Introductions{book}}
}

// Run repeats acceptances, and keeps the sealed list and the blocks on the home relay, until ctx ends.
func (c *Contacts) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { c.Book.repeatAcceptances(ctx) })
	workers.Go(func() { c.Blocks.keepBlocksTold(ctx) })
	c.Backup.keep(ctx)
}

// Sync does once what is due. A relay that refuses the list must not keep messages from coming.
func (c *Contacts) Sync(ctx context.Context) error {
	_ = c.Backup.Settle(ctx) // Run tries again
	_ = c.Blocks.Tell(ctx)
	_, err := c.Book.repeatDue()
	return err
}
