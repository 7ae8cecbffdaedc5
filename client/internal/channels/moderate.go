package channels

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/storage/profile"
)

// target returns a message's chat and its sequence there.
func (m *Channels) target(messageID string) (t channel.Target, err error) {
	err = m.self.Store.View(func(tx *profile.Tx) error {
		message, ok := history.Get(tx, messageID)
		t = channel.Target{ChannelID: channel.ID(message.Chat), Sequence: sequenceOf(message)}
		switch {
		case !ok:
			return fault.New(fault.NotFound, "there is no such post")
		case message.Notice != "" || !followed.Has(tx, keyOf(tx, t.ChannelID)):
			return fault.New(fault.NotAllowed, "that is not a post in a channel")
		case t.Sequence == 0:
			return fault.New(fault.NotAllowed, "the host has not confirmed that post").Try("wait until it has, or cancel it in the outbox")
		}
		return nil
	})
	return t, err
}

// onHost returns what the channel's present host calls a post.
func (c Channel) onHost(tx *profile.Tx, t channel.Target) (channel.Target, error) {
	t = channel.Target{ChannelID: c.WireID(), Sequence: c.hostSequence(tx, t.Sequence)}
	if t.Sequence == 0 {
		return t, fault.New(fault.Refused, "the channel has moved, and its new host does not have that post yet").Try("try again once the owner's Godwit has copied it")
	}
	return t, nil
}

// Edit replaces a post's text.
func (m *Channels) Edit(ctx context.Context, messageID, text string) error {
	t, err := m.target(messageID)
	if err != nil {
		return err
	}
	var before string
	return refusedPost(m.write(ctx, t.ChannelID, channel.MethodEdit, func(tx *profile.Tx, c Channel, unsure bool) (protocol.Doc, error) {
		message, stored := history.Get(tx, messageID)
		switch err := c.Descriptor.CheckWriter(m.self.Account); {
		case !stored:
			return nil, fault.New(fault.NotFound, "the post has been deleted")
		case unsure && message.Text == text:
			return nil, nil
		case unsure && message.Text != before:
			return nil, fault.New(fault.Refused, "someone else has edited the post meanwhile").Try("read it, and edit it again")
		case err != nil:
			return nil, refusedBySettings(err)
		case message.Text == text: // a new revision alone would mark the post as edited
			return nil, nil
		}
		var state channel.State
		if known, _ := posts.Get(tx, keyOf(tx, t.ChannelID).Then(uint64(t.Sequence))); known.State != nil {
			state = *known.State
		}
		hosted, err := c.onHost(tx, t)
		if err != nil {
			return nil, err
		}
		before, message.Text = message.Text, text
		edit, err := channel.NewEdit(m.self.Network, m.self.Device, hosted, *message.Body(), state.NextRevision(m.self.Now()))
		return edit.JSON(), tooLong(err)
	}))
}

// Delete deletes a post.
func (m *Channels) Delete(ctx context.Context, messageID string) error {
	t, err := m.target(messageID)
	if err != nil {
		return err
	}
	return refusedPost(m.write(ctx, t.ChannelID, channel.MethodDelete, func(tx *profile.Tx, c Channel, _ bool) (protocol.Doc, error) {
		if !history.Has(tx, messageID) {
			return nil, nil
		}
		if err := c.Descriptor.CheckWriter(m.self.Account); err != nil {
			return nil, refusedBySettings(err)
		}
		hosted, err := c.onHost(tx, t)
		if err != nil {
			return nil, err
		}
		body := channel.DeleteBody{Target: hosted}
		if t.Sequence < c.Base {
			body.Copied = protocol.MustEncode(t.Sequence)
		}
		deletion, err := channel.NewDelete(m.self.Network, m.self.Device, body)
		return deletion.JSON(), err
	}))
}

// Report reports a post to its host.
func (m *Channels) Report(ctx context.Context, messageID, reason string) error {
	t, err := m.target(messageID)
	if err != nil {
		return err
	}
	if err := protocol.CheckText("the reason", reason, protocol.MaxNoteSize); err != nil {
		return fault.New(fault.BadInput, "%s", session.Explain(err)).Try("say in a few words what is wrong with the post")
	}
	return refusedPost(m.write(ctx, t.ChannelID, channel.MethodReport, func(tx *profile.Tx, c Channel, _ bool) (protocol.Doc, error) {
		if !history.Has(tx, messageID) {
			return nil, fault.New(fault.NotFound, "the post has been deleted")
		}
		hosted, err := c.onHost(tx, t)
		if err != nil {
			return nil, err
		}
		return protocol.Encode(channel.ReportParams{Target: hosted, Reason: reason})
	}))
}

func refusedPost(err error) error {
	if protocol.CodeOf(err) == protocol.NotFound {
		return fault.New(fault.Refused, "the host no longer has that post, so it cannot be changed or reported")
	}
	return err
}
