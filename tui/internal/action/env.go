package action

import (
	"context"
	"io"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Env is what every flow knows. The front end keeps it up to date. A call's work may use only
// Client, Environ and Service, which never change once set.
type Env struct {
	Client  *client.Client // nil during the welcome
	Environ env.Env
	Clock   func() time.Time
	Service Service // nil where there is none

	Rows int // of the screen

	Account client.Account
	Status  client.Status

	Settings     settings.Settings
	SettingsFile string
	Mistake      error // in that file
	// SettingsChanged is called after a flow has changed Settings.
	SettingsChanged func()

	// Shortcut names the quickest way to an action, for a hint.
	Shortcut func(name string) string
	// ChatName names a chat with its kind.
	ChatName func(client.Chat) string
}

// Now is the present, for writing times.
func (e *Env) Now() words.Now {
	return words.Now{Time: e.Clock(), Twelve: e.Settings.TimeFormat == "12h"}
}

// Moment writes a time.
func (e *Env) Moment(t time.Time) string { return words.Moment(t, e.Now()) }

// OpenChat does work that returns the ID of a chat, opens that chat and says done.
func (e *Env) OpenChat(busy, done string, work func(context.Context) (string, error)) *Call {
	return Fetch(busy, func(ctx context.Context) (client.Chat, error) {
		id, err := work(ctx)
		if err != nil {
			return client.Chat{}, err
		}
		return e.Client.Chat(ctx, id)
	}, func(chat client.Chat) Step { return Open{Chat: chat, Note: Para{Text: done, Tone: theme.Good}} })
}

// SaveAs writes a new file, and says where it is.
func (e *Env) SaveAs(typed string, write func(context.Context, io.Writer) error) Step {
	return Long("Saving…", func(ctx context.Context, _ func(Progress)) (string, error) {
		path, err := files.Create(e.Environ, typed, func(w io.Writer) error { return write(ctx, w) })
		return "Saved as " + path, err
	})
}

// PassphraseFields returns the field for the profile's passphrase, and a list that holds it only if there is one.
func (e *Env) PassphraseFields(label string) (*Field, []*Field) {
	field := &Field{Label: label, Kind: Secret}
	if e.Account.Protection != client.ByPassphrase {
		return field, nil
	}
	return field, []*Field{field}
}
