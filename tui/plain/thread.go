package plain

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
)

// openThread reads a thread out, and has typed lines go into it. It marks nothing as read, as that
// would cover the chat's earlier messages too.
func (s *session) openThread(ctx context.Context, t action.Target) error {
	thread, err := s.env.Client.Thread(ctx, t.Message.ID)
	if err != nil {
		return err
	}
	if t.Message.Chat != s.reader.chat.ID {
		if err := s.reader.enter(ctx, t.Message.Chat); err != nil {
			return err
		}
	}
	all := thread.Messages
	if all[0].ID == thread.Root {
		s.console.Say("A thread with %s.", words.Replies(len(all)-1))
	} else {
		s.console.Say("A thread with %s, to a message that is not here.", words.Replies(len(all)))
	}
	if len(all) > maxPage {
		s.console.Say("Its first message follows, and then the last %d.", maxPage-1)
		all = slices.Delete(all, 1, len(all)-maxPage+1)
	}
	for _, m := range all {
		s.messages.Tell(m, "")
	}
	s.writer.drafting, s.table.Messages.Thread = false, ""
	if i := slices.IndexFunc(all, func(m client.Message) bool { return m.Can.Has(client.CanReply) }); i >= 0 {
		s.table.Messages.Thread = all[i].ID
		s.console.Say("What you type now goes into this thread. /thread alone leaves it.")
	}
	return nil
}

// leaveThread is /thread without a number, while one is open.
func (s *session) leaveThread(_ context.Context, arg string) (handled bool, _ error) {
	if arg != "" || s.table.Messages.Thread == "" {
		return false, nil
	}
	s.table.Messages.Thread = ""
	s.console.Say("You have left the thread, and write to %s.", narrator.ChatName(s.reader.chat))
	return true, nil
}
