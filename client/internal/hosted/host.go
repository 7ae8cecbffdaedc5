package hosted

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
)

const (
	// pollSpacing stretches the polling of many chats, to stay within a relay's request rate.
	pollSpacing = 200 * time.Millisecond
	// refusedWait is the pause after a refusal that trying again will hardly change.
	refusedWait = time.Minute
	// subscribedPoll is how often a subscribed chat is read all the same, as hints may be lost.
	subscribedPoll = 10 * time.Minute
)

// host is the worker for one relay. The watcher's lock guards its last three fields.
type host struct {
	*Watcher
	target session.Target
	stop   context.CancelFunc
	nudge  wake.Signal

	chats   []string
	reloads int
	hints   map[string]bool
}

// hint notes that a chat has news. The caller holds the lock.
func (h *host) hint(chat string) {
	if _, ours := slices.BinarySearch(h.chats, chat); ours {
		h.hints[chat] = true
		h.nudge.Fire()
	}
}

// schedule is when a chat is read next, on one connection.
type schedule struct {
	due      time.Time
	failures int
	// notBefore holds back even a hinted read, so that a host cannot hurry the retries of its own faults.
	notBefore time.Time
}

// serve keeps the host's chats up to date for as long as conn lasts. Chats take turns, a page each.
func (h *host) serve(ctx context.Context, conn *session.Conn) error {
	for method, chatOf := range h.module.Notices {
		defer conn.On(method, func(params protocol.Doc) {
			chat := chatOf(params)
			h.mu.Lock()
			defer h.mu.Unlock()
			h.hint(chat)
		})()
	}
	var subscribed []string
	known := 0
	schedules := map[string]schedule{}
	for {
		h.mu.Lock()
		nudged, chats, reloads, hints := h.nudge.C(), h.chats, h.reloads, h.hints
		h.hints = map[string]bool{}
		h.mu.Unlock()

		// Subscribing comes before reading, so that nothing falls between the two.
		if reloads != known {
			now, err := h.subscribe(ctx, conn, chats)
			if err != nil {
				return err
			}
			maps.DeleteFunc(schedules, func(chat string, _ schedule) bool { return !has(subscribed, chat) || !has(now, chat) })
			known, subscribed = reloads, now
		}
		poll := max(session.PollInterval, time.Duration(len(chats)-len(subscribed))*pollSpacing)
		next := time.Now().Add(subscribedPoll)
		for _, chat := range chats {
			s := schedules[chat]
			if hints[chat] {
				s.due = s.notBefore
			}
			if !time.Now().Before(s.due) && ctx.Err() == nil {
				if has(subscribed, chat) {
					s = h.read(ctx, conn, chat, s, subscribedPoll)
				} else {
					s = h.read(ctx, conn, chat, s, poll)
				}
			}
			schedules[chat] = s
			if s.due.Before(next) {
				next = s.due
			}
		}
		if !wake.Sleep(ctx, time.Until(next), nudged) {
			return ctx.Err()
		}
	}
}

func has(sorted []string, chat string) bool {
	_, found := slices.BinarySearch(sorted, chat)
	return found
}

// read gives a chat its turn, and returns when its next is.
func (h *host) read(ctx context.Context, conn *session.Conn, chat string, s schedule, idle time.Duration) schedule {
	more, err := false, checkCapability(conn, h.module.Capability)
	if err == nil {
		more, err = h.module.CatchUp(ctx, conn, chat)
	}
	switch {
	case err == nil && more:
		return schedule{}
	case err == nil:
		return schedule{due: time.Now().Add(idle)}
	case conn.Err() == nil:
		h.trouble(ctx, chat, err)
	}
	s.failures++
	s.notBefore = time.Now().Add(max(wake.Backoff(s.failures), protocol.RetryAfter(err)))
	s.due = s.notBefore
	if session.Lasting(err) {
		s.due = s.due.Add(refusedWait)
	}
	return s
}

// subscribe returns the chats that the host will send hints about. The others are polled.
func (h *host) subscribe(ctx context.Context, conn *session.Conn, chats []string) ([]string, error) {
	limit := h.module.Limit(conn.Info.Limits)
	if !conn.Pushes() || limit == nil || !conn.Descriptor.Has(h.module.Capability) {
		return nil, nil
	}
	chats = slices.Clone(chats[:max(min(int64(len(chats)), *limit), 0)])
	for {
		err := h.module.Subscribe(ctx, conn, chats)
		refusal, _ := errors.AsType[*protocol.Error](err)
		if !session.Lasting(err) {
			return chats, err
		}
		asked := len(chats)
		chats = slices.DeleteFunc(chats, func(chat string) bool {
			return slices.Contains(refusal.Data.ChannelIDs, chat) || slices.Contains(refusal.Data.GroupIDs, chat)
		})
		if len(chats) == asked {
			return nil, nil
		}
	}
}
