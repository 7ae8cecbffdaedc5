package hosted

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
)

const (
	// atOnce is how many of a host's chats are read at the same time.
	atOnce = 8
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
	// hasNews is set if there is no need to ask the host whether it has.
	hasNews bool
}

// serve keeps the host's chats up to date for as long as conn lasts. Several are read at once, and
// one that is far behind takes turns with the others.
func (h *host) serve(ctx context.Context, conn *session.Conn) error {
	for method, chatOf := range h.module.Notices {
		defer conn.On(method, func(params protocol.Doc) {
			chat := chatOf(params)
			h.mu.Lock()
			defer h.mu.Unlock()
			h.hint(chat)
		})()
	}
	ctx, stop := context.WithCancel(ctx)
	f := &follower{host: h, conn: conn, schedules: map[string]schedule{}, reading: map[string]bool{}, slots: semaphore.NewWeighted(atOnce)}
	defer f.readers.Wait()
	defer stop()
	for {
		nudged := h.nudge.C()
		next, err := f.round(ctx)
		if err != nil {
			return err
		}
		if !wake.Sleep(ctx, time.Until(next), nudged) {
			return ctx.Err()
		}
	}
}

// follower is a host's worker on one connection.
type follower struct {
	*host
	conn *session.Conn
	// subscribed is as of the reload with the number known.
	subscribed []string
	known      int
	readers    sync.WaitGroup
	slots      *semaphore.Weighted

	// The watcher's lock guards these. The hints for a chat that is being read wait until that has ended.
	schedules map[string]schedule
	reading   map[string]bool
}

// round starts reading the chats that are due, and returns when the next is.
func (f *follower) round(ctx context.Context) (next time.Time, _ error) {
	f.mu.Lock()
	chats, reloads := f.chats, f.reloads
	if f.known == 0 { // all are due
		clear(f.hints)
	}
	f.mu.Unlock()

	// Subscribing comes before reading, so that nothing falls between the two.
	var reports map[string]Report
	if reloads != f.known {
		var err error
		reports, err = f.resubscribe(ctx, chats)
		if err != nil {
			return next, err
		}
		f.known = reloads
	}
	now := time.Now()
	due, next := f.takeDue(chats, now)
	var doubtful []string
	for chat, s := range due {
		if s.hasNews { // perhaps since the report
			delete(reports, chat)
		} else {
			doubtful = append(doubtful, chat)
		}
	}
	if reports == nil {
		reports = f.survey(ctx, f.conn, doubtful)
	}
	poll := max(session.PollInterval, time.Duration(len(chats)-len(f.subscribed))*pollSpacing)
	for chat, s := range due {
		again := now.Add(poll) // the same for all, so that one survey serves them then too
		if has(f.subscribed, chat) {
			again = now.Add(subscribedPoll)
		}
		f.readers.Go(func() {
			after := f.read(ctx, chat, s, reports[chat], again)
			f.mu.Lock()
			defer f.mu.Unlock()
			f.schedules[chat] = after
			delete(f.reading, chat)
			f.nudge.Fire()
		})
	}
	return next, nil
}

// takeDue marks the chats that are due as being read, and returns when the first of the others is.
func (f *follower) takeDue(chats []string, now time.Time) (due map[string]schedule, next time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	due, next = map[string]schedule{}, now.Add(subscribedPoll)
	for _, chat := range chats {
		if f.reading[chat] {
			continue
		}
		s := f.schedules[chat]
		if f.hints[chat] {
			s.due, s.hasNews = s.notBefore, true
			f.schedules[chat] = s
			delete(f.hints, chat)
		}
		if !now.Before(s.due) {
			due[chat], f.reading[chat] = s, true
		} else if s.due.Before(next) {
			next = s.due
		}
	}
	return due, next
}

func has(sorted []string, chat string) bool {
	_, found := slices.BinarySearch(sorted, chat)
	return found
}

// read gives a chat its turn, and returns when its next is.
func (f *follower) read(ctx context.Context, chat string, s schedule, heard Report, again time.Time) schedule {
	if f.slots.Acquire(ctx, 1) != nil {
		return s
	}
	defer f.slots.Release(1)
	more, err := false, checkCapability(f.conn, f.module.Capability)
	if err == nil {
		more, err = f.module.CatchUp(ctx, f.conn, chat, heard)
	}
	switch {
	case err == nil && more:
		return schedule{hasNews: true}
	case err == nil:
		return schedule{due: again}
	case f.conn.Err() == nil:
		f.trouble(ctx, chat, err)
	}
	s.failures++
	s.notBefore = time.Now().Add(max(wake.Backoff(s.failures), protocol.RetryAfter(err)))
	s.due = s.notBefore
	if session.Lasting(err) {
		s.due = s.due.Add(refusedWait)
	}
	return s
}

// resubscribe has the chats read again that the host did not send hints about before, or does not now.
func (f *follower) resubscribe(ctx context.Context, chats []string) (map[string]Report, error) {
	now, reports, err := f.subscribe(ctx, chats)
	if err != nil {
		return nil, err
	}
	missed := func(chat string) bool { return !has(f.subscribed, chat) || !has(now, chat) }
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.schedules, func(chat string, _ schedule) bool { return missed(chat) })
	for chat := range f.reading {
		if missed(chat) {
			f.hint(chat)
		}
	}
	f.subscribed = now
	return reports, nil
}

// subscribe returns the chats that the host will send hints about. The others are polled. On a new
// connection, where all have to be read, it surveys them in the same call.
func (f *follower) subscribe(ctx context.Context, chats []string) ([]string, map[string]Report, error) {
	limit := f.module.Limit(f.conn.Info.Limits)
	if !f.conn.Pushes() || limit == nil || !f.conn.Descriptor.Has(f.module.Capability) {
		return nil, nil, nil
	}
	chats = slices.Clone(chats[:max(min(int64(len(chats)), *limit), 0)])
	if f.known == 0 {
		if reports := f.ask(ctx, f.conn, chats, true); reports != nil {
			return slices.DeleteFunc(chats, func(chat string) bool { return reports[chat].unsubscribed }), reports, nil
		}
	}
	for {
		err := f.module.Subscribe(ctx, f.conn, chats)
		refusal, _ := errors.AsType[*protocol.Error](err)
		if !session.Lasting(err) {
			return chats, nil, err
		}
		asked := len(chats)
		chats = slices.DeleteFunc(chats, func(chat string) bool {
			return slices.Contains(refusal.Data.ChannelIDs, chat) || slices.Contains(refusal.Data.GroupIDs, chat)
		})
		if len(chats) == asked {
			return nil, nil, nil
		}
	}
}
