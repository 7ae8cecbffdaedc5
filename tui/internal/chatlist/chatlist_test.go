package chatlist

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
)

func TestOrderCountsAndDrafts(t *testing.T) {
	chat := func(id string, minute, unread int) client.Chat {
		return client.Chat{ID: id, Unread: unread, ActiveAt: time.Unix(int64(minute)*60, 0)}
	}
	var l List
	l.Set([]client.Chat{chat("a", 3, 1), chat("b", 2, 2), chat("c", 1, 4)})
	l.Find("b").Draft.Text = "typed since"
	l.Put(chat("b", 4, 3))
	l.Put(chat("a", 3, 0))
	order := ""
	for _, c := range l.Chats {
		order += c.ID
	}
	if order != "bac" || l.Unread != 7 || l.Find("b").Draft.Text != "typed since" {
		t.Errorf("order %s, %d unread, draft %q", order, l.Unread, l.Find("b").Draft.Text)
	}
	if next := l.NextUnread("a"); next != "c" {
		t.Errorf("next unread is %q, want the one that has waited longest", next)
	}
	l.Find("b").Mentioned = true
	if next := l.NextUnread("a"); next != "b" {
		t.Errorf("next unread is %q, want the mention", next)
	}
}

func TestRoomsFoldUnderTheirTeam(t *testing.T) {
	chat := func(id, team string, minute, unread int) client.Chat {
		return client.Chat{ID: id, Name: id, Team: team, IsTeam: id == "T", Unread: unread, ActiveAt: time.Unix(int64(minute)*60, 0)}
	}
	var l List
	want := func(open, ids string) {
		t.Helper()
		shown, _ := l.shown(open)
		got := ""
		for _, c := range shown {
			got += c.ID
		}
		if got != ids {
			t.Errorf("with %s open the list shows %s, want %s", open, got, ids)
		}
	}
	l.Set([]client.Chat{chat("z", "T", 6, 0), chat("1", "", 5, 0), chat("x", "gone", 4, 0), chat("a", "T", 3, 1), chat("T", "", 2, 0), chat("2", "", 1, 0)})
	want("1", "Ta1x2")
	want("T", "Taz1x2")
	want("z", "Taz1x2")
	l.Put(chat("2", "", 7, 0))
	want("1", "2Ta1x")
	l.Put(chat("z", "T", 8, 2))
	want("1", "Taz21x")
	l.Remove("T")
	want("1", "z21xa")
}
