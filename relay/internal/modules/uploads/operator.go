package uploads

import "github.com/godwit-im/godwit/storage/relaystore"

// Any reports whether a file is stored.
func Any(r relaystore.Reader) (bool, error) {
	first, err := r.Scan(string(uploads), relaystore.Keys{Limit: 1})
	return len(first) > 0, err
}
