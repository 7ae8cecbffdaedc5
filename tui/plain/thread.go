package plain

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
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
	return nil
}
