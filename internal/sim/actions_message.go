package sim

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// held is a message as one device has it.
type held struct {
	*message
	on    *device
	shown client.Message
}

// copies lists, in an order that the seed fixes, what the devices show of the messages for which keep holds.
func (w *world) copies(keep func(held) bool) (list []held) {
	for _, d := range w.devices() {
		for _, chat := range d.chats(func(c client.Chat) bool { return c.Last != nil }) {
			messages, _ := d.api().Messages(w.ctx, chat.ID, everything) // a device that is down has none
			for _, shown := range messages {
				i := slices.IndexFunc(w.messages, func(m *message) bool { return m.is(shown) })
				if i >= 0 && keep(held{w.messages[i], d, shown}) {
					list = append(list, held{w.messages[i], d, shown})
				}
			}
		}
	}
	return list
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
		if m.opened.Store(d, err); d.did("files opened", m.text, err) && !bytes.Equal(content, m.file) {
			d.w.fail("file: that of %s has other bytes on %s", m.text, d.name)
		}
	})
}
