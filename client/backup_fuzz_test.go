package client_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/client/internal/backup"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// FuzzRestore replaces one page of a real backup, seals that properly, and restores it into an empty
// profile. It must be refused as bad input, or leave a profile that can be read and adds up.
func FuzzRestore(f *testing.F) {
	s := unpack(f, "testdata/formats/1.zip")
	phrase := string(sure(os.ReadFile(s.path("alice.phrase"))))
	var pages [][]byte
	err := backup.Read(bytes.NewReader(sure(os.ReadFile(s.path("alice.backup")))), []string{phrase}, func(page []byte) error {
		f.Add(uint8(len(pages)), bytes.Clone(page))
		pages = append(pages, bytes.Clone(page))
		return nil
	})
	server := s.relay(f, "relay")
	empty := testclient.Create(f, client.Setup{Phrase: phrase, Link: server.Link()}, s.profile("empty"))
	empty.Must(err)
	empty.Stop()
	server.Stop()

	f.Fuzz(func(t *testing.T, index uint8, page []byte) {
		here := &stored{dir: t.TempDir(), offset: s.offset}
		here.copyIn(t, "profile", os.DirFS(s.path("empty")))
		u, ctx := here.open(t, "profile", offline), t.Context()
		changed := slices.Clone(pages)
		changed[int(index)%len(pages)] = page
		var file bytes.Buffer
		w := sure(backup.NewWriter(&file, phrase))
		for _, page := range changed {
			u.Must(w.Add(bytes.Clone(page)))
		}
		u.Must(w.Close())
		path := filepath.Join(here.dir, "backup")
		u.Must(os.WriteFile(path, file.Bytes(), 0o600))

		_, err := u.Restore(ctx, path, client.BackupOptions{})
		if code := client.ErrorCode(err); err != nil && code != client.CodeBadInput && code != client.CodeProfileNewer {
			t.Fatalf("%s: %v", code, err)
		}
		unread := 0
		for _, chat := range sure(u.Chats(ctx, 0)) {
			for _, m := range u.History(chat.ID) {
				if m.Unread {
					unread++
				}
			}
		}
		if got := unreadOf(u, t).Total; got != unread {
			t.Errorf("%d messages are counted as unread, and %d are", got, unread)
		}
		sure(u.Contacts(ctx))
		sure(u.Requests(ctx))
	})
}
