package plain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/emoji"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// messageHandler is given the message that a command is about, and the rest of its line.
type messageHandler func(s *session, ctx context.Context, m client.Message, rest string) error

func onMessage(run messageHandler) handler    { return onChosen(run, false) }
func onOwnMessage(run messageHandler) handler { return onChosen(run, true) }

// onChosen takes the message whose number leads the line, or else the open chat's newest, or newest own.
func onChosen(run messageHandler, own bool) handler {
	return func(s *session, ctx context.Context, arg string) error {
		number, rest := leadingNumber(arg)
		if number == 0 {
			list, err := s.client.Messages(ctx, s.chat.ID, client.Page{})
			for _, m := range slices.Backward(list) {
				// One that has not been read out yet cannot be the one that is meant.
				if m.Notice == "" && (m.Mine || !own) && s.numbers.byID[m.ID] > 0 {
					return run(s, ctx, m, rest)
				}
			}
			if err != nil {
				return err
			}
			return refusal("there is no message here for that", "give a message's number")
		}
		told, ok := s.numbers.byNumber[number]
		if !ok {
			return refusal(fmt.Sprintf("no message has the number %d", number), "")
		}
		m, err := s.client.Message(ctx, told.ID)
		if err != nil {
			return err
		}
		return run(s, ctx, m, rest)
	}
}

// write sends a typed line. A link on its own is more likely meant to be used than passed on.
func (s *session) write(ctx context.Context, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if _, err := client.LinkKind(text); err == nil && s.chat.Self && len(strings.Fields(text)) == 1 {
		return s.useLink(ctx, text)
	}
	return s.send(ctx, s.chat.ID, client.Outgoing{Text: text})
}

func (s *session) send(ctx context.Context, chat string, message client.Outgoing) error {
	return s.queued(s.client.Send(ctx, chat, message))
}

// queued numbers a message that the user has written, so that its state gets told.
func (s *session) queued(m client.Message, err error) error {
	if err == nil {
		s.numbers.told(m)
		s.stateChanged(m)
	}
	return err
}

func (s *session) reply(ctx context.Context, m client.Message, rest string) error {
	text, err := s.needed(rest, "What is your reply?")
	if err != nil {
		return err
	}
	return s.send(ctx, m.Chat, client.Outgoing{Text: text, ReplyTo: m.ID})
}

// The outcomes of editing, deleting and reacting are told when the change is heard of.

func (s *session) edit(ctx context.Context, m client.Message, rest string) error {
	text, err := s.needed(rest, "What is the new text?")
	if err == nil {
		_, err = within(ctx, func(ctx context.Context) (string, error) { return s.client.Edit(ctx, m.ID, text) })
	}
	return err
}

func (s *session) remove(ctx context.Context, m client.Message, _ string) error {
	err := s.confirm("Delete message %d, %q, for everyone?", s.numbers.byID[m.ID], fmt.Sprintf("%.40s", m.Text))
	if err == nil {
		_, err = within(ctx, func(ctx context.Context) (string, error) { return s.client.Delete(ctx, m.ID) })
	}
	return err
}

func (s *session) react(ctx context.Context, m client.Message, rest string) error {
	mark, err := s.needed(rest, "Which emoji? Its name will do, such as thumbsup or heart.")
	if err != nil {
		return err
	}
	if found := emoji.Find(strings.ReplaceAll(strings.Trim(mark, ":"), " ", "_"), 1); len(found) > 0 {
		mark = found[0].Text
	}
	has := slices.ContainsFunc(m.Reactions, func(r client.Reaction) bool { return r.Mine && r.Emoji == mark })
	_, err = s.client.React(ctx, m.ID, mark, !has)
	return err
}

func (s *session) details(_ context.Context, m client.Message, _ string) error {
	s.tell(m, "")
	s.say("Sent %s%s. Its ID is %s.", m.SentAt.Local().Format(time.DateTime), when{
		{m.From != "", "by " + m.From}, {m.ForwardSecret, "forward secret"}, {!m.ExpiresAt.IsZero(), "disappears " + s.moment(m.ExpiresAt)},
	}.words(), m.ID)
	return nil
}

func (s *session) reportPost(ctx context.Context, m client.Message, rest string) error {
	reason, err := s.needed(rest, "Why do you report it?")
	if err != nil {
		return err
	}
	return s.do(ctx, "Reported to the host's operator.", func(ctx context.Context) error { return s.client.ReportPost(ctx, m.ID, reason) })
}

func (s *session) cancel(ctx context.Context, m client.Message, _ string) error {
	_, err := s.client.Cancel(ctx, m.ID)
	return err
}

func (s *session) retry(ctx context.Context, arg string) error {
	if arg != "" {
		return onOwnMessage(func(s *session, ctx context.Context, m client.Message, _ string) error { return s.resend(ctx, m.ID) })(s, ctx, arg)
	}
	list, err := s.client.Outbox(ctx)
	if list = slices.DeleteFunc(list, func(p client.Pending) bool { return p.State != client.Failed }); len(list) == 0 && err == nil {
		s.say("Nothing has failed.")
	}
	for i := 0; i < len(list) && err == nil; i++ {
		err = s.resend(ctx, list[i].ID)
	}
	return err
}

func (s *session) resend(ctx context.Context, id string) error {
	p, err := s.client.Retry(ctx, id)
	if err == nil {
		s.tellPending(ctx, p)
	}
	return err
}

func (s *session) listOutbox(ctx context.Context, _ string) error {
	list, err := s.client.Outbox(ctx)
	for _, p := range list {
		s.tellPending(ctx, p)
	}
	if err == nil {
		s.say("%s in the outbox.", words.Count(len(list), "item"))
	}
	return err
}

func (s *session) tellPending(ctx context.Context, p client.Pending) {
	if m, err := s.client.Message(ctx, p.ID); err == nil {
		s.tell(m, p.Name)
	} else { // it is no message
		s.say("%s, to %s: %s.", words.Capital(p.Text), p.Name, stateWords(p.Receipt))
	}
}
