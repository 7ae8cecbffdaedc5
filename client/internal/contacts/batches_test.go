package contacts

import (
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/protocol"
)

func TestSnapshotsGoInBoundedBatches(t *testing.T) {
	for size, wantBatches := range map[int]int{10: 3, 4000: 10} {
		records := slices.Repeat([]protocol.Doc{protocol.MustEncode(strings.Repeat("x", size))}, 300)
		all := batches(records)
		for _, batch := range all {
			doc, err := protocol.Typed(protocol.TypeContactSync, protocol.ContactSync{Records: batch})
			if err != nil || len(batch) > 128 || len(doc) > 128<<10 {
				t.Errorf("a batch has %d records in %d bytes (%v)", len(batch), len(doc), err)
			}
		}
		if len(all) != wantBatches || len(slices.Concat(all...)) != len(records) {
			t.Errorf("records of %d bytes: %d in %d batches", size, len(slices.Concat(all...)), len(all))
		}
	}
}
