package testclient

import (
	"context"

	"github.com/godwit-im/godwit/client"
)

// Joiner is a new device that has used a link.
type Joiner struct {
	// Code receives the code that it shows.
	Code chan string

	user *User
	done chan error
}

// StartJoin has a new device with an empty profile use a link. cancel makes it give up.
func (u *User) StartJoin(name, link string, opts ...Option) (j *Joiner, cancel func()) {
	j = &Joiner{make(chan string, 1), &User{ID: u.ID, Name: name, Options: Options(u.t, name, opts...), t: u.t}, make(chan error, 1)}
	ctx, cancel := context.WithCancel(Context(u.t))
	go func() {
		var err error
		j.user.Client, err = client.Join(ctx, j.user.Options, client.Joining{Link: link, Name: name, ShowCode: func(code string) { j.Code <- code }})
		j.done <- err
	}()
	return j, cancel
}

// Wait returns the device once it is linked, or why it is not. Then only its options are of use.
func (j *Joiner) Wait() (*User, error) {
	err := <-j.done
	if err == nil {
		j.user.t.Cleanup(j.user.Stop)
	}
	return j.user, err
}

// Link adds a device to u's account. Its history may still be on its way.
func (u *User) Link(name string, opts ...Option) *User {
	u.t.Helper()
	ctx := Context(u.t)
	link, err := u.LinkDevice(ctx, "")
	u.Must(err)
	joiner, cancel := u.StartJoin(name, link.Link, opts...)
	defer cancel()
	offer, err := u.AwaitDevice(ctx, link.ID)
	u.Must(err)
	if code := <-joiner.Code; offer.Code != code || offer.Name != name {
		u.t.Fatalf("%s shows %q, and the first device %+v", name, code, offer)
	}
	_, err = u.ApproveDevice(ctx, link.ID)
	u.Must(err)
	device, err := joiner.Wait()
	u.Must(err)
	return device
}

// AwaitHistory waits until no history is on its way to or from the device.
func (u *User) AwaitHistory() *User {
	u.t.Helper()
	u.AwaitStatus(func(s client.Status) bool { return s.Transfer == nil })
	return u
}
