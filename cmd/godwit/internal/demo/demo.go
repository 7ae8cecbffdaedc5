// Package demo sets up a small network for a newcomer to play with: two real relays on loopback, an
// account, and three bots that have already written to it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
)

// Demo is a running demo. All of its files are in one temporary folder.
type Demo struct {
	// User is the newcomer's profile.
	User *client.Client

	dir          string
	clients      []*client.Client
	bots, relays workers
}

// Start returns once the user has a contact, a request, a team and a channel. ctx bounds only the
// starting. After an error nothing is left.
func Start(ctx context.Context) (*Demo, error) {
	dir, err := os.MkdirTemp("", "godwit-demo-")
	if err != nil {
		return nil, err
	}
	d := &Demo{dir: dir}
	if err := d.start(ctx); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err() // whatever was cut short will not go on, though its own error may say so
		}
		return nil, errors.Join(fmt.Errorf("starting the demo: %w", err), d.Close())
	}
	return d, nil
}

func (d *Demo) start(ctx context.Context) error {
	home, err := d.addRelay(homeRelay)
	if err != nil {
		return err
	}
	other, err := d.addRelay(otherRelay)
	if err != nil {
		return err
	}
	d.User, err = d.addClient(ctx, userName, home)
	if err != nil {
		return err
	}
	user, err := d.User.Account(ctx)
	if err != nil {
		return err
	}
	cast := cast{
		user:   d.User,
		guide:  &bot{name: guideName, home: other, answer: guideAnswers()},
		asker:  &bot{name: askerName, home: home, answer: askerAnswers, greeting: askerGreeting},
		member: &bot{name: memberName, home: other, answer: memberAnswers},
	}
	for _, b := range []*bot{cast.guide, cast.asker, cast.member} {
		b.Client, err = d.addClient(ctx, b.name, b.home)
		if err != nil {
			return err
		}
		cursor, err := b.Cursor(ctx)
		if err != nil {
			return err
		}
		d.bots.start(func(ctx context.Context) error { return b.run(ctx, user.ID, cursor) })
	}
	return cast.setScene(ctx)
}

// addRelay returns the new relay's link. Registration is open so that the user can move to the one
// that they know only as a contact's home.
func (d *Demo) addRelay(name string) (string, error) {
	r, err := relay.Open(relay.Options{DataDir: filepath.Join(d.dir, name), Name: name, Registration: "open"})
	if err != nil {
		return "", err
	}
	d.relays.start(r.Run)
	return r.Link(), nil
}

func (d *Demo) addClient(ctx context.Context, name, home string) (*client.Client, error) {
	c, err := client.Create(ctx, client.Options{Dir: filepath.Join(d.dir, name)}, client.Setup{Name: name, Link: home})
	if err != nil {
		return nil, err
	}
	d.clients = append(d.clients, c)
	return c, c.ConfirmPhrase(ctx) // nobody should be asked to write down a throw-away phrase
}

// SettingsFile is where the screen keeps the settings that the user changes during the demo.
func (d *Demo) SettingsFile() string { return filepath.Join(d.dir, "settings.toml") }

// Close stops everything and removes every file.
func (d *Demo) Close() error {
	errs := []error{d.bots.stop()}
	for _, c := range d.clients {
		errs = append(errs, c.Close())
	}
	errs = append(errs, d.relays.stop())
	return errors.Join(append(errs, os.RemoveAll(d.dir))...)
}

// workers are goroutines that are stopped together.
type workers struct {
	group   errgroup.Group
	cancels []context.CancelFunc
}

func (w *workers) start(run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	w.cancels = append(w.cancels, cancel)
	w.group.Go(func() error {
		if err := run(ctx); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
}

func (w *workers) stop() error {
	for _, cancel := range w.cancels {
		cancel()
	}
	return w.group.Wait()
}
