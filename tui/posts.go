package tui

import (
	"context"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// postActions are what a channel adds to the actions on a selected message.
func postActions() []action {
	return section("With a channel's post selected", onMessage,
		action{title: "Edit", id: "edit", keys: keys("e"), when: mayChangePost, run: (*model).editPost},
		action{title: "Delete", id: "delete", keys: keys("d"), when: mayChangePost, run: (*model).deletePost},
		action{title: "Report", id: "report", keys: keys("!"), when: func(m *model) bool { return isPost(m) && !m.selected().Mine }, run: (*model).reportPost},
	)
}

// isPost reports whether the selected message is one that a channel's host has.
func isPost(m *model) bool {
	post := m.selected()
	return inChannel(m) && post.Notice == "" && (post.State == "" || post.State == client.TargetAccepted)
}

func mayChangePost(m *model) bool {
	return isPost(m) && m.room.channel.Role != client.ChannelReader && !m.room.channel.Closed
}

func (m *model) editPost(string) tea.Cmd {
	post, cmd := m.take(), m.saveDraft()
	m.composer.editing = &post
	m.composer.SetText(post.Text)
	return cmd
}

// saveEdit leaves the new text in the composer until the host has it.
func (m *model) saveEdit() tea.Cmd {
	post, text := m.composer.editing, strings.TrimRight(m.composer.Text(), " \t\n")
	if text == post.Text {
		return m.stopEditing()
	}
	m.toast = dim("◌ Asking the host…")
	save := job(func(ctx context.Context) error { return m.client.EditPost(ctx, post.ID, text) })
	return call(m.ctx, timed(save.valued), func(_ struct{}, err error) tea.Cmd {
		if err != nil {
			m.complain(words.Error(err))
		} else if m.toast = (dialog.Para{}); m.composer.editing == post {
			return m.stopEditing()
		}
		return nil
	})
}

func (m *model) deletePost(string) tea.Cmd {
	post := m.take()
	return m.confirm("Delete this post?", "It goes from the host and from every follower's Godwit, but copies may have been made.",
		"delete", "Deleted.", func(ctx context.Context) error { return m.client.DeletePost(ctx, post.ID) })
}

func (m *model) reportPost(string) tea.Cmd {
	post, reason := m.take(), dialog.NewField("Reason", "", maxNote)
	d := &dialog.Dialog{Title: "Report this post", Fields: []*dialog.Field{reason}, Escape: "cancel"}
	d.Body = text("The report goes to whoever runs the channel's host. They will see your account.")
	d.Choices = dialog.Enter("report", func() tea.Cmd {
		why := reason.Value()
		return m.finish(d, "Reported.", func(ctx context.Context) error { return m.client.ReportPost(ctx, post.ID, why) })
	})
	return m.push(d)
}

// fetchOlder asks a channel's host for earlier posts when the reader has come to
// the first one stored.
func (m *model) fetchOlder(t *timeline.Timeline) tea.Cmd {
	r, id := &m.room, m.open
	if !r.channel.Older || r.fetching || !t.PastStart() {
		return nil
	}
	r.fetching, m.toast = true, dim("◌ Fetching older posts…")
	waiting := m.toast
	fetch := func(ctx context.Context) (bool, error) { return m.client.LoadOlderPosts(ctx, id) }
	return call(m.ctx, timed(fetch), func(_ bool, err error) tea.Cmd {
		if r.fetching = false; m.toast == waiting {
			m.toast = dialog.Para{}
		}
		if err != nil {
			m.complain("Older posts could not be fetched. " + words.Error(err))
		} else {
			t.Extend()
		}
		return nil
	})
}
