package channels

import (
	"cmp"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// Channel is what a profile keeps of a channel that it follows.
type Channel struct {
	Host session.Target
	// Descriptor is the highest revision that has been verified.
	Descriptor channel.Descriptor
	// Embedded is set if the host runs only with its owner's client.
	Embedded bool `json:",omitzero"`
	position

	// Chat is the channel's first ID, if it has moved.
	Chat channel.ID `json:",omitzero"`
	// Base is added to the host's sequences wherever posts and messages are stored. The position has none.
	Base int64 `json:",omitzero"`
	// LeftAt is the last sequence that was read before the move. Copies of later posts are news.
	LeftAt int64 `json:",omitzero"`
	// SignpostAt is the home at which the owner's profile was seen to lead to the present host.
	SignpostAt protocol.RelayID `json:",omitzero"`
	// Moving, CopyFrom and Farewells are what is left to do on the device that moves the channel.
	// CopyFrom is the sequence at which copying goes on, or 0.
	Moving    *Moving    `json:",omitzero"`
	CopyFrom  int64      `json:",omitzero"`
	Farewells []farewell `json:",omitzero"`
}

// position says how much of a timeline has been read: the events from Oldest to Synced, without a break.
type position struct {
	Oldest, Synced int64
	// Older is set while the host may have events before Oldest.
	Older bool `json:",omitzero"`
	// Floor is the highest revision that an event up to Synced has shown to be in force.
	Floor int64 `json:",omitzero"`
	// CheckedAt is, to within [checkedPrecision], when the timeline was last read to its end.
	CheckedAt time.Time
	// Lapsed is set if events after Synced may have expired unread.
	Lapsed bool `json:",omitzero"`
	// Last is the digest of the event at Synced, by which a host is seen to have gone back.
	Last protocol.Digest `json:",omitzero"`
	// HostMayBeBehind is set while a host that has gone back may have older settings.
	HostMayBeBehind bool `json:"Doubted,omitzero"`
	// Problem says why the host's answers cannot be used, while that lasts.
	Problem string `json:",omitzero"`
}

// checkedPrecision keeps a quiet channel from costing a write each time that it is read.
const checkedPrecision = time.Hour

// post is what is known of the post at one sequence.
type post struct {
	// Message is its ID in the chat's history.
	Message string `json:",omitzero"`
	// State is nil for the user's own post, until it has been read back from the timeline.
	State   *channel.State `json:",omitzero"`
	Deleted bool           `json:",omitzero"`
	// MessageID and Proof are for the post's copies.
	MessageID protocol.MessageID `json:",omitzero"`
	Proof     *channel.Proof     `json:",omitzero"`
	// Copy is the sequence of its latest copy. The record there has only Of, which leads back.
	Copy int64 `json:",omitzero"`
	Of   int64 `json:",omitzero"`
}

// Every key starts with the channel's blinded ID.
const (
	followed = profile.Table[Channel]("channels")
	posts    = profile.Table[post]("channel_posts") // then the sequence
	// heldEdits and heldReplies wait for posts older than those read: then that post's sequence, and their own.
	heldEdits   = profile.Table[channel.Edit]("channel_edits")
	heldReplies = profile.Table[string]("channel_replies")
	// seenPosts outlasts deletion, so that a host cannot serve a post twice: then the blinded message
	// ID, or the author and its godwit_id.
	seenPosts = profile.Table[bool]("channel_seen")
	// writtenAt has the sequences of posts, for when one is sent to both hosts of a move: then the blinded author and godwit_id.
	writtenAt = profile.Table[int64]("channel_written")
)

func keyOf(tx *profile.Tx, id channel.ID) profile.Key { return tx.Blind(string(id)) }

// ID returns the ID of the channel's chat, which a move does not change.
func (c Channel) ID() channel.ID { return cmp.Or(c.Chat, c.WireID()) }

// WireID returns what the channel's present host calls it.
func (c Channel) WireID() channel.ID { return c.Descriptor.ChannelID }

// Closed reports whether the channel has ended. One that is closed because it moves has not.
func (c Channel) Closed() bool { return c.Descriptor.Status == channel.Closed && !c.leaving() }

// leaving reports whether the host has been told of a successor.
func (c Channel) leaving() bool {
	_, pointed := c.Descriptor.Pointer()
	return pointed
}

// Get returns a channel that the profile follows.
func Get(tx *profile.Tx, id channel.ID) (Channel, error) {
	c, ok := followed.Get(tx, keyOf(tx, id))
	if !ok {
		return c, fault.New(fault.NotFound, "that is not a channel that you follow").Try("follow it by its link")
	}
	return c, nil
}

// save stores the channel, and brings its chat's look into line with it.
func (c Channel) save(tx *profile.Tx, self protocol.AccountID, now time.Time) {
	followed.Put(tx, keyOf(tx, c.ID()), c)
	look := history.Look{Name: c.Descriptor.Name, Note: c.Problem, ReadOnly: c.Closed() || !slices.Contains(Writers(c.Descriptor), self)}
	switch {
	case c.Problem != "":
	case c.leaving():
		look.Note = "this channel is moving to another host"
	case c.Closed():
		look.Note = "this channel is closed"
	case look.ReadOnly:
		look.Note = "only the channel's owner and moderators can post"
	}
	history.PutChat(tx, string(c.ID()), history.Channel, look, now)
}

// forget removes all that is stored of a channel.
func forget(tx *profile.Tx, id channel.ID) {
	key := keyOf(tx, id)
	followed.Delete(tx, key)
	posts.Clear(tx, key)
	heldEdits.Clear(tx, key)
	heldReplies.Clear(tx, key)
	seenPosts.Clear(tx, key)
	writtenAt.Clear(tx, key)
	names.Clear(tx, key)
	history.DeleteChat(tx, string(id))
}

// Writers returns the owner, and then the moderators.
func Writers(d channel.Descriptor) []protocol.AccountID {
	return slices.Insert(slices.Clone(d.Moderators), 0, d.Creator)
}
