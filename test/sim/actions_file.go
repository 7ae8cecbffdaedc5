package sim

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/client"
)

func (w *world) sendFile(d *dice) {
	from, file := w.someDevice(d), make([]byte, pick(d, []int{1, 3000, 3000, 200_000}))
	for i := range file {
		file[i] = byte(d.Uint32())
	}
	if chats := from.chats(writable); len(chats) > 0 {
		from.writeThrough(from.api(), pick(d, chats), file)
	}
}

func (w *world) openFile(d *dice) {
	if list := w.copies(func(h held) bool { return h.file != nil && h.on != h.from }); len(list) > 0 {
		h := pick(d, list)
		h.on.openFile(h.message, h.shown.ID)
	}
}

// sendFile removes the original at once, as its user may.
func (d *device) sendFile(m *message) (client.Message, error) {
	path := filepath.Join(d.w.dir, m.text+".bin")
	defer os.Remove(path)
	if err := os.WriteFile(path, m.file, 0o600); err != nil {
		return client.Message{}, err
	}
	return d.api().SendFiles(d.w.ctx, m.chat.ID, client.Outgoing{Text: m.text}, path)
}

func (d *device) openFile(m *message, id string) {
	d.w.errand(func(ctx context.Context) {
		content, err := d.api().ReadFile(ctx, id, 0)
		m.opened.Store(d, err)
		if d.did("files opened", m.text, err) && !bytes.Equal(content, m.file) {
			d.w.fail("file: that of %s has other bytes on %s", m.text, d.name)
		}
	})
}
