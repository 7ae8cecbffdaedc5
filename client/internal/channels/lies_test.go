package channels_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// forger is a host's operator, who rewrites a channel's log while the relay is stopped. An entry is
// {"event":…,"certificate":…}.
type forger struct {
	t   *testing.T
	tx  relaystore.Tx
	log relaystore.Log
}

func forge(t *testing.T, host *testnet.Server, id string, rewrite func(forger)) {
	t.Helper()
	host.Stop()
	store, err := relaystore.Open(filepath.Join(host.Dir(), "relay.db"), relaystore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	err = store.Update(t.Context(), nil, func(tx relaystore.Tx) error {
		rewrite(forger{t, tx, relaystore.Log{Kind: "channel", ID: id}})
		return nil
	})
	if err = protocol.First(err, store.Close()); err != nil {
		t.Fatal(err)
	}
	host.Start()
}

func (f forger) check(err error) {
	if err != nil {
		f.t.Error(err)
	}
}

// entry returns the first entry that contains text.
func (f forger) entry(text string) protocol.Doc {
	entries, err := f.tx.Read(f.log, relaystore.Span{})
	f.check(err)
	i := slices.IndexFunc(entries, func(e relaystore.Entry) bool { return bytes.Contains(e.Value, []byte(text)) })
	doc, err := protocol.Canonical(entries[i].Value)
	f.check(err)
	return doc
}

func withEvent(entry protocol.Doc, field string, value int64) protocol.Doc {
	return entry.With("event", entry.Get("event").With(field, protocol.MustEncode(value)))
}

func (f forger) append(entry protocol.Doc) {
	head, err := f.tx.Head(f.log)
	f.check(err)
	_, err = f.tx.Append(f.log, relaystore.Entry{Value: withEvent(entry, "sequence", head+1)})
	f.check(err)
}

func (f forger) remove(entry protocol.Doc) {
	sequence, err := protocol.ParseInteger(string(entry.Get("event").Get("sequence")))
	f.check(protocol.First(err, f.tx.Remove(f.log, sequence)))
}

func TestLyingHostGainsNothing(t *testing.T) {
	t.Parallel()
	ctx, host := testclient.Context(t), testnet.Relay(t)
	_, alice, bob := flaky(t, host)
	carol := alice.followedBy(testclient.New(t, "Carol", testnet.Relay(t).Link()))
	other := create(t, alice.User)
	other.post("from another channel")
	alice.post("genuine", "regretted")
	carol.sees("genuine", "regretted")
	carol.Stop()
	bob.post("kept back")
	bob.Stop()

	var foreign, regretted, keptBack protocol.Doc
	forge(t, host, other.id, func(f forger) { foreign = f.entry("another channel") })
	forge(t, host, alice.id, func(f forger) {
		regretted, keptBack = f.entry("regretted"), f.entry("kept back")
		f.remove(keptBack)
	})
	alice.Open()
	alice.Must(errOf(alice.Delete(ctx, alice.find("regretted").ID)))
	alice.Must(alice.SetChannelModerator(ctx, alice.id, bob.ID, false))
	forge(t, host, alice.id, func(f forger) {
		genuine := withEvent(f.entry("genuine"), "descriptor_rev", 2)
		f.append(genuine)
		f.append(withEvent(regretted, "descriptor_rev", 2))
		f.append(f.entry(`"moderators"`))
		f.append(bytes.Replace(genuine, []byte("genuine"), []byte("altered"), 1))
		f.append(withEvent(foreign, "descriptor_rev", 2))
		f.append(keptBack)
		f.append(withEvent(keptBack, "descriptor_rev", 2))
		f.append(withEvent(keptBack, "descriptor_rev", 99))
	})
	alice.Open()
	alice.post("still going")

	carol.Open()
	carol.find("still going")
	carol.sees("genuine", "still going")
	if m := carol.find("does not verify"); m.Notice != client.NoticeGap || len(carol.info().Writers) != 1 {
		t.Errorf("got %+v, and the writers are %+v", m, carol.info().Writers)
	}
	carol.wantUnread(2, false)
}

func TestRepeatedEditDoesNotBringOlderTextBack(t *testing.T) {
	t.Parallel()
	ctx, host := testclient.Context(t), testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", host.Link()))
	id := alice.post("at noon")
	alice.Must(errOf(alice.Edit(ctx, id, "at noon")))
	if alice.find("at noon").Edited {
		t.Error("an edit that changes nothing marks the post as edited")
	}
	alice.Must(errOf(alice.Edit(ctx, id, "at one")))
	alice.Must(errOf(alice.Edit(ctx, id, "at two")))
	bob.sees("at two")
	bob.Stop()

	forge(t, host, alice.id, func(f forger) { f.append(f.entry("at one")) })
	alice.Open()
	alice.post("see you")
	bob.Open()
	newcomer := alice.followedBy(testclient.New(t, "Carol", host.Link()))
	for _, reader := range []member{alice, bob, newcomer} {
		reader.find("see you")
		reader.sees("at two", "see you")
	}

	alice.Must(errOf(alice.Edit(ctx, id, "at one")))
	bob.sees("at one", "see you")
}

func TestHostThatAnswersNonsenseIsShown(t *testing.T) {
	t.Parallel()
	host := testnet.Relay(t)
	alice := create(t, testclient.New(t, "Alice", host.Link()))
	bob := alice.followedBy(testclient.New(t, "Bob", host.Link()))
	sound := create(t, alice.User).followedBy(bob.User)
	alice.post("one")
	bob.sees("one")
	var nonsense protocol.Doc
	forge(t, host, alice.id, func(f forger) {
		entry := f.entry(`"one"`)
		entry = entry.With("event", entry.Get("event").With("signer_device_id", protocol.MustEncode("dev_AAAAAAAAAAAAAAAAAAAAAA")))
		nonsense = withEvent(entry.With("certificate", entry.Get("certificate").With("extra", protocol.Doc("1"))), "sequence", 2)
		f.append(nonsense)
	})
	wait.Until(t, "the chat says so", func() bool { return strings.Contains(bob.chat().Note, "answer is not valid") })
	alice.Deliver(sound.id, "another channel goes on")
	sound.sees("another channel goes on")

	forge(t, host, alice.id, func(f forger) { f.remove(nonsense) })
	alice.post("two")
	if bob.sees("one", "two"); strings.Contains(bob.chat().Note, "not up to date") {
		t.Errorf("the note stays: %s", bob.chat().Note)
	}
}
