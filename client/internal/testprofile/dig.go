package testprofile

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/chacha20"

	"github.com/godwit-im/godwit/crypto/vault"
)

// Dig returns those of the words that are in what [Unearth] finds.
func Dig(t testing.TB, dir string, words ...string) (found []string) {
	t.Helper()
	plain := Unearth(t, dir)
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return !slices.ContainsFunc(spellings(word), func(s []byte) bool { return bytes.Contains(plain, s) })
	})
}

// Unearth returns all that the present keys of a profile without a passphrase can bring to light, among noise.
// It tries every offset of every file, and so finds what is left of a record anywhere.
func Unearth(t testing.TB, dir string) (plain []byte) {
	t.Helper()
	keys, err := presentKeys(dir)
	if err == nil {
		err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var data []byte
				data, err = os.ReadFile(path)
				plain = append(append(plain, data...), decryptAll(keys, data)...)
			}
			if errors.Is(err, fs.ErrNotExist) { // the profile may be in use
				return nil
			}
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return plain
}

func presentKeys(dir string) (keys vault.Keys, _ error) {
	var file struct {
		Wrapping []byte `json:"wrapping_key"`
		Sealed   []byte `json:"sealed"`
	}
	data, err := os.ReadFile(filepath.Join(dir, "keys.json"))
	err = errors.Join(err, json.Unmarshal(data, &file))
	if err != nil {
		return keys, err
	}
	wrapper, err := vault.Single(file.Wrapping)
	if err == nil {
		data, err = wrapper.Open([]byte("file"), file.Sealed)
	}
	return keys, errors.Join(err, json.Unmarshal(data, &keys))
}

// decryptAll needs neither a value's place nor its end, as it does not check the tag.
func decryptAll(keys vault.Keys, data []byte) (plain []byte) {
	const longest = 16 << 10
	for at := range data {
		number, width := binary.Uvarint(data[at:])
		start := at + width + chacha20.NonceSizeX
		if key := keys.Data[uint32(number)]; width > 0 && key != nil && start+2 < len(data) {
			stream, _ := chacha20.NewUnauthenticatedCipher(key, data[at+width:start]) // the sizes are right
			stream.SetCounter(1)
			text := bytes.Clone(data[start : start+1])
			stream.XORKeyStream(text, text)
			if text[0] == '{' || text[0] == '"' {
				text = bytes.Clone(data[start+1 : min(start+longest, len(data))])
				stream.XORKeyStream(text, text)
				plain = append(plain, text...)
			}
		}
	}
	return plain
}

// spellings returns a word, and what Base64 always makes of it, for each of three alignments.
func spellings(word string) [][]byte {
	all := [][]byte{[]byte(word)}
	for skip := range 3 {
		whole := []byte(word[skip : skip+(len(word)-skip)/3*3])
		all = append(all, base64.StdEncoding.AppendEncode(nil, whole), base64.URLEncoding.AppendEncode(nil, whole))
	}
	return all
}
