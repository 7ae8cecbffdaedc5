package tui

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/timeline"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// isPost reports whether the selected message is one that a channel's host has.
func isPost(m *model) bool {
	post := m.selected()
	return inChannel(m) && post.Notice == "" && (post.State == "" || post.State == client.TargetAccepted)
}

func reportable(m *model) bool { return isPost(m) && !m.selected().Mine }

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
