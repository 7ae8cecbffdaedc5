package protocol

import (
	"crypto/cipher"
	"crypto/sha256"
	"io"

	"github.com/godwit-im/godwit/crypto/keybox"
)

// ErrWrongContent says that content is not authentic, or lacks the size or the hash announced.
var ErrWrongContent error = Errorf(BadRequest, "the content is not what its reference describes")

// NewContentEncryption returns a key for one content.
func NewContentEncryption() *ContentEncryption {
	return &ContentEncryption{PayloadAlg, Key32(Random(keybox.KeySize)), Nonce(Random(keybox.NonceSize))}
}

// Crypt encrypts or decrypts what is read from r, which starts at an offset in the content. It
// authenticates nothing: see [ContentReference.Tag] and [ContentReference.Verify].
func (e ContentEncryption) Crypt(r io.Reader, offset int64) (io.Reader, error) {
	stream, err := keybox.NewStream(e.Key, e.Nonce)
	if err != nil {
		return nil, err
	}
	ctr, err := stream.Cipher(offset)
	return cipher.StreamReader{S: ctr, R: r}, err
}

func (r ContentReference) tagger() (*keybox.Tagger, error) {
	stream, err := keybox.NewStream(r.Encryption.Key, r.Encryption.Nonce)
	if err != nil {
		return nil, err
	}
	return stream.Tagger(r.AAD()), nil
}

// Tag returns what follows the ciphertext of encrypted content. As it covers the hash, it can be
// begun only once all of the content has been read.
func (r ContentReference) Tag(ciphertext io.Reader) ([]byte, error) {
	tagger, err := r.tagger()
	if err != nil {
		return nil, err
	}
	_, err = io.CopyN(tagger, ciphertext, r.Size)
	return tagger.Sum(), err
}

// Verify reads what the URI had, and returns [ErrWrongContent] unless that is the content.
func (r ContentReference) Verify(stored io.Reader) error {
	content := io.LimitReader(stored, r.Size)
	isEnd := func(rest []byte) bool { return len(rest) == 0 }
	if r.Encryption != nil {
		tagger, err := r.tagger()
		if err == nil {
			content, err = r.Encryption.Crypt(io.TeeReader(content, tagger), 0)
		}
		if err != nil {
			return err
		}
		isEnd = tagger.Matches
	}
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	if err != nil {
		return err
	}
	rest, err := io.ReadAll(io.LimitReader(stored, keybox.TagSize+1))
	if err == nil && (!isEnd(rest) || size != r.Size || Digest(hash.Sum(nil)) != r.Hash) {
		return ErrWrongContent
	}
	return err
}
