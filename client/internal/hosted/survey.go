package hosted

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/storage/profile"
)

// Report is what a host has just said of a chat, in its answer about many. The zero value says nothing.
type Report struct {
	// At is the position that the host was given.
	At hostwire.Position
	// NoNews is set if reading on from there would bring nothing, and NoRequests if none wait for the user.
	NoNews, NoRequests bool

	unsubscribed bool
}

// Quiet reports whether a chat that is now at a position need not be read.
func (r Report) Quiet(now hostwire.Position) bool { return r.NoNews && r.At.Same(now) }

// survey asks a host about many chats at once. Those that it learns nothing of, for whatever reason, have no report.
func (w *Watcher) survey(ctx context.Context, conn *session.Conn, chats []string) map[string]Report {
	reports := map[string]Report{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for some := range slices.Chunk(chats, hostwire.MaxChats) {
		asking.Go(func() {
			more := w.ask(ctx, conn, some, false)
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(reports, more)
		})
	}
	asking.Wait()
	return reports
}

// ask makes one call. It returns nil if that fails, as asking for each chat alone then shows why.
func (w *Watcher) ask(ctx context.Context, conn *session.Conn, chats []string, subscribe bool) map[string]Report {
	if !conn.Descriptor.Has(hostwire.CapSurvey) || len(chats) > hostwire.MaxChats {
		return nil
	}
	var asked []string
	positions, err := profile.Read(w.self.Store, func(tx *profile.Tx) (positions []hostwire.Position) {
		for _, chat := range chats {
			if at := w.module.Position(tx, chat); at.Sequence != nil || subscribe {
				asked, positions = append(asked, chat), append(positions, at)
			}
		}
		return positions
	})
	if err != nil || len(asked) == 0 {
		return nil
	}
	answer, err := session.Call[hostwire.Answer](ctx, conn, w.module.Survey, hostwire.Question{Chats: positions, Subscribe: subscribe})
	if err != nil {
		return nil
	}
	for _, ids := range [][]string{answer.News, answer.Requests, answer.Unsubscribed} {
		slices.Sort(ids)
	}
	reports := map[string]Report{}
	for i, at := range positions {
		reports[asked[i]] = Report{at, !has(answer.News, at.ID), !has(answer.Requests, at.ID), has(answer.Unsubscribed, at.ID)}
	}
	return reports
}
