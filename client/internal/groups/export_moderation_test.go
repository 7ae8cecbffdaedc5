package groups

import (
	"crypto/rand"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// AssumeRole makes a profile believe that it has a role which the chain has not given it.
func AssumeRole(tx *profile.Tx, id group.ID, me protocol.AccountID, role group.Role) {
	g, _ := Get(tx, id)
	member := g.Chain.Members[me]
	member.Role = role
	g.Chain.Members[me] = member
	rosters.Put(tx, keyOf(tx, id), g.Roster)
	chat, _ := history.GetChat(tx, string(id))
	chat.Rights = g.rightsOf(me)
	history.PutChat(tx, chat.ID, chat.Kind, chat.Look, time.Now())
}

// SealUnread leaves a message in the outbox that was sealed without a look at the timeline.
func SealUnread(tx *profile.Tx, self *account.Self, id group.ID, messageID string) {
	g, _ := Get(tx, id)
	now, box := time.Now(), outbox.New(self.Store, time.Now, self, nil)
	history.Append(tx, history.Message{
		ID: messageID, Chat: string(id), From: self.Account, Mine: true, Text: messageID, State: outbox.Queued, Identity: protocol.Identity{LocalID: messageID},
	}, now)
	box.Add(tx, outbox.Entry{ID: messageID, Chat: string(id), Kind: history.Group})
	content, _ := contentOf(tx, messageID, 0)
	header := group.Header{MessageID: protocol.NewMessageID(), Group: id, Epoch: g.Chain.Epoch, CreatedAt: now.Unix()}
	envelope, _ := header.Seal(self.Network, rand.Reader, self.Device, group.Sender{Account: self.Account, Device: self.DeviceID}, *epochAt(tx, id, g.Chain.Epoch).Secret, content)
	e, _ := outbox.Get(tx, messageID)
	box.Apply(tx, e, outbox.Event{Kind: outbox.Sealed, Attempt: &outbox.Attempt{
		ID: string(header.MessageID), Relay: g.Host, Request: envelope.JSON(), SealedAt: now, Deadline: now.Add(time.Hour),
	}})
}
