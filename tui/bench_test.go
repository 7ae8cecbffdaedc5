package tui

import (
	"fmt"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/term"
)

// BenchmarkKeyToFrame reports what a key costs, up to the finished frame, with
// 1,000 chats and a full timeline, as a multiple of its cost with 20 chats and
// one screen of messages.
func BenchmarkKeyToFrame(b *testing.B) {
	var screens [2]*still
	for i, size := range []struct{ chats, messages int }{{20, 40}, {1000, 600}} {
		s := newStill(b, 120, 40, asIs)
		chat, message := *s.ui.Chats.Find(dana), s.history[dana][0]
		for n := range size.messages {
			message.ID, message.Order = fmt.Sprint(n), fmt.Sprintf("1%04d", n)
			s.history[dana] = append(s.history[dana], message)
		}
		for n := range size.chats {
			s.ui.Chats.Put(client.Chat{ID: fmt.Sprintf("%049d", n), Name: "Somebody", Last: chat.Last, ActiveAt: now})
		}
		s.goTo(dana) // near the end of the list, the worst place
		s.send(tea.BlurMsg{})
		screens[i] = s
	}
	var spent [2]time.Duration
	for b.Loop() {
		for i, s := range screens {
			start := time.Now()
			for _, k := range []term.Key{"x", "backspace"} {
				s.Update(k)
				s.Frame()
			}
			spent[i] += time.Since(start)
		}
	}
	b.ReportMetric(float64(spent[1].Microseconds())/float64(2*b.N), "µs/key")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "large/small")
}
