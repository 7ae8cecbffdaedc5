package client

import (
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/protocol/group"
)

// This file sorts after those of the modules whose handlers it guards.
func init() {
	modules = append(modules, func(e *engine.Engine) {
		e.Inbox.Guard(e.Contacts.Gate, group.TypeInvitation)
		e.Register(contacts.UpkeepKind, contacts.Upkeep{Book: e.Contacts})
	})
}
