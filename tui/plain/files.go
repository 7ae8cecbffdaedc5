package plain

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (s *session) attach(ctx context.Context, arg string) error {
	arg, original := files.CutOriginal(arg)
	path, err := s.needed(arg, "Which file?")
	if err == nil {
		path, err = files.Path(s.environ, path)
	}
	if err != nil {
		return err
	}
	file := client.Attachment{Path: path, Original: original}
	if err = file.Check(); client.ErrorCode(err) == client.CodeCannotClean {
		file.Original, err = true, s.confirm("%v. Send it as it is?", err)
	}
	if err != nil {
		return err
	}
	text, err := s.ask("Type a message to go with it, or an empty line for none.")
	if err != nil {
		return err
	}
	return s.queued(s.client.SendAttachments(ctx, s.chat.ID, client.Outgoing{Text: text}, file))
}

// save downloads for as long as it takes, unless the user types a line.
func (s *session) save(ctx context.Context, m client.Message, folder string) (err error) {
	if len(m.Files) == 0 {
		return refusal("that message has no file", "give the number of one that has")
	}
	if folder, err = files.Path(s.environ, cmp.Or(folder, s.chosen.Downloads, settings.Default().Downloads)); err != nil {
		return err
	}
	s.say("Saving %s. An empty line stops that.", words.Count(len(m.Files), "file"))
	paths, err := untilTyped(ctx, s.console, func(ctx context.Context) ([]string, error) { return s.client.SaveFiles(ctx, m.ID, folder) })
	for _, path := range paths {
		s.say("Saved as %s", path)
	}
	return err
}

func (s *session) tellFiles(number int, list []client.File) {
	for _, file := range list {
		s.say("Message %d has a file of %s, which /save %d saves: %s", number, words.Size(file.Size), number, file.Name)
	}
}
