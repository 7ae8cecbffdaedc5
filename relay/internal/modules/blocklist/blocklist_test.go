package blocklist

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func TestWhoseWordCounts(t *testing.T) {
	store, err := relaystore.Open(filepath.Join(t.TempDir(), "db"), relaystore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var removed protocol.DeviceID
	device := func(letter protocol.DeviceID) protocol.DeviceID {
		return protocol.DeviceID("dev_" + strings.Repeat(string(letter), 21) + "A")
	}
	list := accountList{"relay", "alice", func(id protocol.DeviceID) bool { return id != removed }}
	bob := func(stamp int64, lifted bool) []protocol.Block {
		return []protocol.Block{{Tag: protocol.BlockTag("relay", "alice", "bob"), Stamp: stamp, Lifted: lifted}}
	}
	var others []protocol.Block
	for i := range protocol.MaxBlocks {
		others = append(others, protocol.Block{Tag: protocol.BlockTag("relay", "alice", protocol.AccountID(strconv.Itoa(i)))})
	}
	for _, step := range []struct {
		what          string
		from, removed protocol.DeviceID
		says          []protocol.Block
		blocked       bool
	}{
		{"a block", "a", "", bob(1, false), true},
		{"a device that knows of none", "b", "", nil, true},
		{"its device is removed", "b", "a", nil, false},
		{"another block", "a", "", bob(2, false), true},
		{"its device has forgotten it", "a", "", nil, false},
		{"a third block", "a", "", bob(3, false), true},
		{"an unblock of the same time", "b", "", bob(3, true), false},
		{"a stale device", "a", "", bob(3, false), false},
		{"a later block", "a", "", bob(4, false), true},
		{"a full list", "a", "", others, false},
		{"one too many", "b", "", bob(5, false), false},
	} {
		var blocked bool
		removed = device(step.removed)
		err := store.Update(t.Context(), nil, func(tx relaystore.Tx) (err error) {
			if _, err = list.merge(tx, device(step.from), step.says, time.Now()); err == nil {
				blocked, err = list.blocks(tx, "bob")
			}
			return err
		})
		if blocked != step.blocked || err != nil {
			t.Fatalf("%s: blocked is %v (%v)", step.what, blocked, err)
		}
	}
}

func TestABadListIsRefused(t *testing.T) {
	for _, blocks := range [][]protocol.Block{make([]protocol.Block, protocol.MaxBlocks+1), {{Stamp: -1}}} {
		if (protocol.BlockList{Blocks: blocks}).Check() == nil {
			t.Errorf("a list of %d is taken", len(blocks))
		}
	}
}
