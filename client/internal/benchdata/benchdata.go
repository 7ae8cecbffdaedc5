// Package benchdata fills a profile with made-up history, and floods one with messages, for benchmarks.
package benchdata

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Chats is how many chats the messages are spread over.
const Chats = 1000

// Chat returns the ID of the chat that has message n.
func Chat(n int) string {
	return string(protocol.OpenNetwork.Account([20]byte{byte(n % Chats), byte(n % Chats >> 8)}))
}

// Word spells the word of a rank. Ranks are drawn by Zipf's law, as in real text.
func Word(rank uint64) string { return strconv.FormatUint(rank*2654435761%(1<<31)+1<<31, 36) }

// Fill adds count messages, at least [Chats], to the closed profile in dir, and indexes them. Their
// IDs are their numbers. However many they are, 20 have the word "needle".
func Fill(ctx context.Context, dir string, count int) error {
	if count < Chats {
		return fmt.Errorf("it takes at least %d messages", Chats)
	}
	store, err := open(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(write(store, count), history.Index(ctx, store), store.Close()); err != nil {
		return err
	}
	return dropFreePages(filepath.Join(dir, "profile.db"))
}

func open(dir string) (*profile.Store, error) {
	access, err := profile.Unlock(dir, nil)
	if err != nil {
		return nil, err
	}
	return access.Open()
}

func write(store *profile.Store, count int) (err error) {
	ranks, now := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 100_000), time.Now()
	const batch = 20_000
	for start := 0; start < count && err == nil; start += batch {
		err = store.Update(func(tx *profile.Tx) error {
			for i := start; i < min(start+batch, count); i++ {
				chat, words := Chat(i), make([]string, 8)
				if i < Chats {
					history.PutChat(tx, chat, history.Direct, history.Look{Name: fmt.Sprint("Friend ", i)}, now)
				}
				for j := range words {
					words[j] = Word(ranks.Uint64())
				}
				if i%(count/20) == 7 {
					words[0] = "needle"
				}
				m := history.Message{ID: strconv.Itoa(i), Chat: chat, From: protocol.AccountID(chat), Text: strings.Join(words, " "), SentAt: now}
				m.Unread = i%50 == 0
				history.Append(tx, m, now)
			}
			return nil
		})
	}
	return err
}

// dropFreePages undoes a side effect of filling in huge transactions. Each frees a page for nearly
// every message in it, and bbolt writes the list of free pages with every later commit. The client's
// own transactions hold a few hundred messages at most.
func dropFreePages(path string) error {
	from, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		return err
	}
	to, err := bbolt.Open(path+".dense", 0o600, nil)
	if err != nil {
		return errors.Join(err, from.Close())
	}
	return errors.Join(bbolt.Compact(to, from, 32<<20), from.Close(), to.Close(), os.Rename(path+".dense", path))
}
