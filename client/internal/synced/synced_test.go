package synced

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const colour = Kind[string]("colour")

// device is a map on a real store. It applies a colour only while it is ready.
type device struct {
	*Map
	t       *testing.T
	ready   bool
	applied string
}

func newDevice(t *testing.T) *device {
	store := testprofile.Open(t, nil)
	d := &device{Map: &Map{self: &account.Self{Store: store, Now: time.Now}, handlers: map[string]handler{}}, t: t, ready: true}
	colour.Handle(d.Map, func(_ *profile.Tx, _, v string) bool {
		if d.ready {
			d.applied = v
		}
		return d.ready
	})
	return d
}

func edit(stamp int, value string) string {
	return fmt.Sprintf(`{"id":"","kind":"colour","stamp":%d,"value":%s}`, stamp, value)
}

func (d *device) receive(own bool, values ...string) error {
	return d.self.Store.Update(func(tx *profile.Tx) error {
		return inbox.OwnOnly(d.onValues)(tx, inbox.Incoming{Self: own, Content: protocol.Doc(`{"values":[` + strings.Join(values, ",") + `]}`)})
	})
}

func (d *device) want(err error, applied string) {
	d.t.Helper()
	if err != nil || d.applied != applied {
		d.t.Fatalf("the colour is %q, want %q (%v)", d.applied, applied, err)
	}
}

func TestTheSameEditWinsInAnyOrder(t *testing.T) {
	old, blue, red := edit(1, `"yellow"`), edit(2, `"blue"`), edit(2, `"red"`)
	for _, order := range [][]string{{old, blue, red}, {red, blue, old}, {blue, red, old, blue}} {
		d := newDevice(t)
		d.want(d.receive(true, order...), "red")
	}
}

func TestABadValueSpoilsNothing(t *testing.T) {
	d := newDevice(t)
	if err := d.receive(false, edit(9, `"a contact's"`)); err == nil {
		t.Error("a contact has set a value")
	}
	long := edit(9, `"`+strings.Repeat("x", maxValueSize)+`"`)
	unknown := `{"id":"","kind":"shape","stamp":1,"value":{}}`
	d.want(d.receive(true, `7`, `{"kind":"colour"}`, edit(9, "null"), long, unknown, edit(1, "true"), edit(2, `"blue"`)), "blue")
}

func TestAValueWaitsUntilItAppliesOrIsEditedHere(t *testing.T) {
	d := newDevice(t)
	d.ready = false
	d.want(d.receive(true, edit(1, `"blue"`)), "")
	d.ready = true
	d.want(d.Sync(t.Context()), "blue")

	d.ready = false
	d.want(d.receive(true, edit(1<<50, `"from a clock that is ahead"`)), "blue")
	d.want(d.self.Store.Update(func(tx *profile.Tx) error { colour.Put(tx, d.Map, "", "green"); return nil }), "blue")
	d.ready = true
	d.want(protocol.First(d.Sync(t.Context()), d.receive(true, edit(1<<50, `"yellow"`))), "blue")
	if got, err := profile.Read(d.self.Store, func(tx *profile.Tx) string { return colour.Get(tx, "") }); got != "green" {
		t.Errorf("the stored colour is %q (%v)", got, err)
	}
}
