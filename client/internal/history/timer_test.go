package history

import (
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestATimerWaitsForItsChat(t *testing.T) {
	now, latest := time.Unix(1000, 0), Timer{Seconds: 60, Revision: 7}
	store := testprofile.Open(t, func(tx *profile.Tx) {
		SetTimer(tx, "bob", latest, Author{Name: "Somebody"}, now)
		SetTimer(tx, "bob", Timer{Seconds: 10, Revision: 6}, Author{Name: "Somebody"}, now)
	})
	var chat Chat
	err := store.Update(func(tx *profile.Tx) error {
		PutChat(tx, "bob", Direct, Look{}, now)
		chat, _ = GetChat(tx, "bob")
		return nil
	})
	if err != nil || chat.Timer != latest {
		t.Fatalf("the timer is %+v (%v), want %+v", chat.Timer, err, latest)
	}
}
