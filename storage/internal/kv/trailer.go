package kv

import (
	"bytes"
	"os"
)

// A journal's file ends in a trailer: a block that starts with the journal's ID, beyond all records.
// The mark has that ID for as long as the journal may hold commits. So a journal that is gone, cut
// anywhere or swapped for another is told from one whose last record a crash has torn.
type trailer struct {
	id journalID
	at int64
}

// journalID is random, so that no user's bytes can be taken for a trailer. Zero means no journal.
type journalID [16]byte

// moveBeyond makes room for records up to an offset. A crash at any point leaves a trailer: the new
// one is durable before the old one is wiped.
func (t *trailer) moveBeyond(file *os.File, end int64) error {
	if end <= t.at {
		return nil
	}
	block := make([]byte, blockSize)
	copy(block, t.id[:])
	if _, err := file.WriteAt(block, end); err != nil {
		return err
	}
	if err := syncData(file); err != nil {
		return err
	}
	clear(block)
	_, err := file.WriteAt(block, t.at)
	t.at = end
	return err
}

// ends reports whether data is all of the journal with this ID.
func (id journalID) ends(data []byte) bool {
	for i := (len(data)/blockSize - 1) * blockSize; i >= 0; i -= blockSize {
		if bytes.HasPrefix(data[i:], id[:]) {
			return true
		}
	}
	return false
}
