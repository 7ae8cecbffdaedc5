package files

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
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

// Read returns the content of one of a message's files, as [Files.Open] does.
func (f *Files) Read(ctx context.Context, id string, index int) ([]byte, error) {
	m, err := f.withFiles(id)
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(m.Attachments) {
		return nil, fault.New(fault.NotFound, "that message's files are numbered from 0 to %d", len(m.Attachments)-1)
	}
	return f.Open(ctx, m, m.Attachments[index])
}

// SaveAll writes a message's files into a folder, and returns their paths.
func (f *Files) SaveAll(ctx context.Context, id, dir string) ([]string, error) {
	m, err := f.withFiles(id)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, ref := range m.Attachments {
		content, err := f.Open(ctx, m, ref)
		if err != nil {
			return nil, err
		}
		path, err := Save(dir, ref, content)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
