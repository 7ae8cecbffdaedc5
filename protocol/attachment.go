package protocol

import (
	"crypto/sha256"
	"mime"

	"github.com/godwit-im/godwit/crypto/keybox"
)

// NewContent describes plaintext and encrypts it under a key of its own. The URI is left to the caller.
func NewContent(plaintext []byte, contentType string) (ContentReference, []byte, error) {
	r := ContentReference{Hash: sha256.Sum256(plaintext), ContentType: contentType, Size: int64(len(plaintext))}
	r.Encryption = NewContentEncryption()
	stored, err := r.Seal(plaintext)
	return r, stored, err
}

// AAD returns the additional authenticated data of encrypted content. It is bound to no network.
func (r ContentReference) AAD() []byte {
	return MustEncode(struct {
		Type        string `json:"$type"`
		Alg         string `json:"alg"`
		Hash        Digest `json:"hash"`
		ContentType string `json:"content_type"`
		Size        int64  `json:"size"`
	}{"meshline.content.reference.aad", PayloadAlg, r.Hash, r.ContentType, r.Size})
}

// StoredSize returns how many bytes the URI has.
func (r ContentReference) StoredSize() int64 {
	if r.Encryption == nil {
		return r.Size
	}
	return r.Size + keybox.TagSize
}

// Seal returns what the URI is to have.
func (r ContentReference) Seal(plaintext []byte) ([]byte, error) {
	if r.Encryption == nil {
		return plaintext, nil
	}
	return keybox.Encrypt(r.Encryption.Key[:], r.Encryption.Nonce[:], plaintext, r.AAD())
}

// Open returns the content from what the URI had, if that is authentic and has the size and the hash announced.
func (r ContentReference) Open(stored []byte) (plaintext []byte, err error) {
	plaintext = stored
	if r.Encryption != nil {
		plaintext, err = keybox.Decrypt(r.Encryption.Key[:], r.Encryption.Nonce[:], stored, r.AAD())
	}
	if err != nil || int64(len(plaintext)) != r.Size || sha256.Sum256(plaintext) != r.Hash {
		return nil, ErrWrongContent
	}
	return plaintext, nil
}

// Media returns the content's media type in lower case, without parameters, and the file name that
// its name parameter gives, if any. The name is the sender's choice, and no safe path.
func (r ContentReference) Media() (mediaType, name string) {
	mediaType, params, _ := mime.ParseMediaType(r.ContentType)
	return mediaType, params["name"]
}
