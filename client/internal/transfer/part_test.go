package transfer

import (
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"testing"

	"github.com/godwit-im/godwit/crypto/keybox"
)

func TestAPartOpensOnlyWholeAndInItsPlace(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte("one\ntwo\n"))
	_ = zip.Close()
	s, nonce := series{1}, make([]byte, keybox.NonceSize)
	key := s.derive("part", 4)
	sealed, _ := keybox.Encrypt(key[:], nonce, packed.Bytes(), nil)
	sealed = append(nonce, sealed...)

	var pages []string
	collect := func(line []byte) error { pages = append(pages, string(line)); return nil }
	altered := slices.Clone(sealed)
	altered[20]++
	for what, err := range map[string]error{
		"in another place":    unpack(s, 5, sealed, collect),
		"of another transfer": unpack(series{2}, 4, sealed, collect),
		"altered":             unpack(s, 4, altered, collect),
		"cut off":             unpack(s, 4, sealed[:len(sealed)-1], collect),
		"empty":               unpack(s, 4, nil, collect),
	} {
		if !errors.Is(err, errDamaged) {
			t.Errorf("%s: %v", what, err)
		}
	}
	if err := unpack(s, 4, sealed, collect); err != nil || !slices.Equal(pages, []string{"one", "two"}) {
		t.Errorf("the pages are %q, %v", pages, err)
	}
}
