package plain

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

const (
	// flood is how many messages for other chats are read out at once. More are only counted.
	flood = 5
	// settleAfter is how long a message has to get delivered before the states on the way are told.
	settleAfter = time.Second
)

func (s *session) watchChanges(ctx context.Context, cursor client.Cursor, to chan<- []client.Change) error {
	for {
		list, err := s.client.Changes(ctx, cursor)
		if err != nil || !pass(ctx, to, list) {
			return cmp.Or(err, ctx.Err())
		}
		cursor = list[len(list)-1].Cursor
	}
}

func (s *session) watchStatus(ctx context.Context, to chan<- client.Status) error {
	status, err := s.client.Status(ctx)
	for err == nil && pass(ctx, to, status) {
		status, err = s.client.NextStatus(ctx, status)
	}
	return cmp.Or(err, ctx.Err())
}

// announce tells what has changed. Nothing that arrives changes the open chat.
func (s *session) announce(ctx context.Context, list []client.Change) error {
	var here, elsewhere []client.Message
	var requests bool
	for _, c := range list {
		number := s.numbers.byID[c.MessageID]
		switch {
		case c.Type == client.RequestChanged || c.Type == client.Reset:
			requests = true
		case c.Type == client.MessageDeleted && number > 0:
			s.say("Message %d is deleted.", number)
			delete(s.unsettled, c.MessageID)
		case c.Message == nil:
		case number > 0:
			s.announceUpdate(number, *c.Message)
		case c.Type != client.MessageAdded:
		case c.Chat == s.chat.ID:
			here = append(here, *c.Message)
		case !c.Message.Mine && !c.Message.Blocked:
			elsewhere = append(elsewhere, *c.Message)
		}
	}
	err := errors.Join(s.readOut(ctx, here), s.refreshChat(ctx))
	s.announceElsewhere(ctx, elsewhere)
	if requests {
		err = errors.Join(err, s.announceRequests(ctx))
	}
	return err
}

// readOut tells messages of the open chat, which makes them read.
func (s *session) readOut(ctx context.Context, list []client.Message) error {
	var unread string
	for _, m := range list {
		if s.tell(m, ""); m.Unread {
			unread = m.ID
		}
	}
	if unread == "" {
		return nil
	}
	if err := s.client.MarkRead(ctx, unread); client.ErrorCode(err) != client.CodeNotFound {
		return err
	}
	return nil
}

func (s *session) announceElsewhere(ctx context.Context, list []client.Message) {
	chats := map[string]client.Chat{}
	list = slices.DeleteFunc(list, func(m client.Message) bool {
		if _, known := chats[m.Chat]; !known {
			chats[m.Chat], _ = s.client.Chat(ctx, m.Chat) // one that is gone has nothing to tell
		}
		return chats[m.Chat].ID == "" || chats[m.Chat].Muted || m.Notice == client.NoticeEvent && chats[m.Chat].Kind != client.Direct
	})
	if len(list) > flood {
		s.say("%s in other chats. /next opens the next one.", words.Count(len(list), "new message"))
		return
	}
	for _, m := range list {
		s.tell(m, chatName(chats[m.Chat]))
	}
}

// announceUpdate tells what is new about a message that has been read out.
func (s *session) announceUpdate(number int, m client.Message) {
	old := s.numbers.byNumber[number]
	s.numbers.told(m)
	switch reactions := reactionWords(m.Reactions); {
	case m.Blocked:
	case m.Text != old.Text || m.Waiting != old.Waiting:
		s.tell(m, "")
	case reactions != reactionWords(old.Reactions):
		s.say("Reactions to message %d: %s.", number, cmp.Or(reactions, "none"))
	case m.Seen && !old.Seen:
		s.say("Message %d: read.", number)
	}
	if m.Receipt != old.Receipt {
		s.stateChanged(m)
	}
}

// stateChanged tells a final state at once, and any other only if it lasts.
func (s *session) stateChanged(m client.Message) {
	if m.State == client.TargetAccepted || m.State == client.Failed || m.State == client.Canceled {
		delete(s.unsettled, m.ID)
		s.say("Message %d: %s.", s.numbers.byID[m.ID], stateWords(m.Receipt))
		return
	}
	if s.unsettled[m.ID] = m.Receipt; s.settle == nil {
		s.settle = time.After(settleAfter)
	}
}

func (s *session) announceStates() {
	byNumber := func(a, b string) int { return s.numbers.byID[a] - s.numbers.byID[b] }
	for _, id := range slices.SortedFunc(maps.Keys(s.unsettled), byNumber) {
		s.say("Message %d: %s.", s.numbers.byID[id], stateWords(s.unsettled[id]))
	}
	clear(s.unsettled)
	s.settle = nil
}

// refreshChat keeps the open chat up to date, and tells when its standing changes.
func (s *session) refreshChat(ctx context.Context) error {
	chat, err := s.client.Chat(ctx, s.chat.ID)
	switch {
	case client.ErrorCode(err) == client.CodeNotFound && !s.gone:
		// It stays open, so that what is being typed does not go to another chat.
		s.gone = true
		s.say("The %s is gone. /chats lists the others.", chatName(s.chat))
		return nil
	case client.ErrorCode(err) == client.CodeNotFound:
		return nil
	case err != nil:
		return err
	case chat.Note != s.chat.Note && chat.Note != "":
		s.say("This chat: %s", words.Sentence(chat.Note))
	}
	s.chat, s.gone = chat, false
	return nil
}

func (s *session) announceRequests(ctx context.Context) error {
	list, err := s.client.Requests(ctx)
	if err != nil {
		return err
	}
	var fresh []client.Request
	waiting := map[string]bool{}
	for _, r := range list {
		if waiting[r.ID] = r.Incoming; r.Incoming && !s.announced[r.ID] {
			fresh = append(fresh, r)
		}
	}
	if s.announced = waiting; len(fresh) > flood {
		s.say("%s. /requests lists them.", words.Count(len(fresh), "new request"))
		return nil
	}
	for _, r := range fresh {
		s.say("Request %d: %s", s.requestNumber(r), requestWords(r))
	}
	if len(fresh) > 0 {
		s.say("Answer with /accept, /dismiss or /block.")
	}
	return nil
}

// announceStatus tells of what lasts, and not of each try to connect.
func (s *session) announceStatus(next client.Status) {
	last := s.status
	switch {
	case next.Connection == client.Connecting, next.Connection == client.Offline && next.Reason == "":
		next.Connection = last.Connection
	case next.Connection == last.Connection:
	case next.Connection == client.Online:
		s.say("Online.")
	case next.Removed != "":
		s.say("Offline: %s.", next.Reason)
	default:
		s.say("Offline: %s. What you write is queued.", next.Reason)
	}
	if next.Fault != last.Fault && next.Fault != "" {
		s.say("Problem: %s", words.Sentence(next.Fault))
	}
	if next.RetireTo != last.RetireTo && next.RetireTo != "" {
		s.say("Your relay is closing down, and asks you to move. /follow-relay does that.")
	}
	if line := moveWords(next.Move); line != "" && line != moveWords(last.Move) {
		s.say("%s", line)
	}
	if line := transferWords(next.Transfer); line != transferWords(last.Transfer) {
		s.say("%s", cmp.Or(line, "The transfer of history has ended."))
	}
	if next.Removed != last.Removed && next.Removed != "" {
		s.say("%s", words.Sentence(next.Removed))
	}
	s.announceNetwork(last, next)
	s.status = next
}
