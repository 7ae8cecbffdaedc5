package files

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

func (f *Files) withFiles(id string) (history.Message, error) {
	return core.View(f.Store, func(tx *profile.Tx) (history.Message, error) {
		m, ok := history.Get(tx, id)
		if !ok {
			return m, history.ErrNoMessage
		}
		if len(m.Attachments) == 0 {
			return m, fault.New(fault.NotFound, "that message has no files")
		}
		return m, nil
	})
}

// Read returns the content of one of a message's files, as [Files.Open] does, and all their references.
func (f *Files) Read(ctx context.Context, id string, index int) ([]byte, []protocol.ContentReference, error) {
	m, err := f.withFiles(id)
	if err != nil {
		return nil, nil, err
	}
	if index < 0 || index >= len(m.Attachments) {
		return nil, nil, fault.New(fault.NotFound, "that message's files are numbered from 0 to %d", len(m.Attachments)-1)
	}
	content, err := f.Open(ctx, m, m.Attachments[index])
	return content, m.Attachments, err
}
