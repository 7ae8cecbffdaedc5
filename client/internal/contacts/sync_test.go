package contacts

import (
	"bytes"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
)

func TestRecordsGoInBoundedBatches(t *testing.T) {
	for size, want := range map[int][]int{10: {128, 128, 44}, 1300: {100, 100, 100}} {
		records := slices.Repeat([]protocol.Doc{protocol.MustEncode(string(bytes.Repeat([]byte("x"), size)))}, 300)
		var got []int
		for _, batch := range batches(records) {
			got = append(got, len(batch))
			if doc, err := protocol.Typed(protocol.TypeContactSync, protocol.ContactSync{Records: batch}); err != nil || len(doc) > batchBytes {
				t.Errorf("a batch has %d bytes (%v)", len(doc), err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("records of %d bytes go in batches of %v, want %v", size, got, want)
		}
	}
}

func TestAllDevicesChooseTheSameRecord(t *testing.T) {
	ascending := []protocol.ContactRecord{
		{UpdatedAt: 1, Status: protocol.ContactDeleted},
		{UpdatedAt: 2, Status: protocol.ContactActive},
		{UpdatedAt: 2, Status: protocol.ContactActive, Alias: "Bob"},
		{UpdatedAt: 2, Status: protocol.ContactActive, Alias: "Rob"},
		{UpdatedAt: 2, Status: protocol.ContactDeleted},
		{UpdatedAt: 3, Status: protocol.ContactActive},
	}
	for i, later := range ascending[1:] {
		if earlier := ascending[i]; compareRecords(later, earlier) <= 0 || compareRecords(earlier, later) >= 0 {
			t.Errorf("%+v does not win over %+v", later, earlier)
		}
	}
}

func TestRecordsAreTakenOnlyFromOwnDevices(t *testing.T) {
	for _, in := range []inbox.Incoming{{}, {Own: true}} { // a contact's, and our own to a contact
		if err := inbox.OwnOnly(new(receiver).onSync)(nil, in); protocol.CodeOf(err) != protocol.Forbidden {
			t.Errorf("%+v: %v", in, err)
		}
	}
}
