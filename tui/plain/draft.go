package plain

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// A draft is a message of several lines. It is the one that the screen shows, and is stored as it grows.

const draftHint = "Further lines are added to it. /send sends it, and /discard throws it away."

// loadDraft takes up the open chat's stored draft, unless one is being written.
func (s *session) loadDraft(ctx context.Context) error {
	if s.draft != nil {
		return nil
	}
	chat, err := s.client.Chat(ctx, s.chat.ID)
	if err != nil {
		return err
	}
	if s.chat.Draft, s.draft = chat.Draft, []string{}; chat.Draft.Text != "" {
		s.draft = strings.Split(chat.Draft.Text, "\n")
	}
	return nil
}

func (s *session) startDraft(ctx context.Context, _ string) error {
	if err := s.loadDraft(ctx); err != nil {
		return err
	}
	for _, line := range s.draft {
		s.say("    %s", line)
	}
	s.say("The draft has %s. %s", words.Count(len(s.draft), "line"), draftHint)
	return nil
}

func (s *session) addToDraft(ctx context.Context, lines []string, pasted bool) error {
	if err := s.loadDraft(ctx); err != nil {
		return err
	}
	draft := client.Draft{Text: strings.Join(append(s.draft, lines...), "\n"), ReplyTo: s.chat.Draft.ReplyTo}
	if len(draft.Text) > client.MaxTextSize {
		return refusal("that makes "+words.Size(int64(len(draft.Text)))+", and a message holds "+words.Size(client.MaxTextSize), "the draft is as it was")
	}
	if s.draft = append(s.draft, lines...); pasted {
		s.say("Pasted into a draft, which has %s. Nothing was sent. %s", words.Count(len(s.draft), "line"), draftHint)
	}
	return s.client.SaveDraft(ctx, s.chat.ID, draft)
}

func (s *session) sendDraft(ctx context.Context, _ string) error {
	err := s.loadDraft(ctx)
	if len(s.draft) == 0 && err == nil {
		s.draft = nil
		return refusal("there is no draft", "a line without a slash is sent at once")
	}
	if err == nil {
		err = s.send(ctx, s.chat.ID, client.Outgoing{Text: strings.Join(s.draft, "\n"), ReplyTo: s.chat.Draft.ReplyTo})
	}
	if err != nil {
		return err
	}
	return s.dropDraft(ctx)
}

func (s *session) discardDraft(ctx context.Context, _ string) error {
	return s.do(ctx, "The draft is gone.", s.dropDraft)
}

func (s *session) dropDraft(ctx context.Context) error {
	s.draft, s.chat.Draft = nil, client.Draft{}
	return s.client.SaveDraft(ctx, s.chat.ID, client.Draft{})
}
