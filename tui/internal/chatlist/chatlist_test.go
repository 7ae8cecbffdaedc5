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
