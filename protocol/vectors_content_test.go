package protocol_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/protocol/internal/markdowntest"
)

// contentPart is a part of the message-content vectors.
type contentPart struct {
	*testing.T
	protocol.Doc
}

func contentField[T any](p contentPart, name string) (v T) {
	p.Helper()
	if err := json.Unmarshal(p.Get(name), &v); err != nil {
		p.Fatalf("%s: %v", name, err)
	}
	return v
}

func (p contentPart) text(name string) string    { return contentField[string](p, name) }
func (p contentPart) hex(name string) []byte     { return contentField[vectors.Hex](p, name) }
func (p contentPart) at(name string) contentPart { return contentPart{p.T, p.Get(name)} }

func (p contentPart) want(ok bool, what string) {
	if p.Helper(); !ok {
		p.Errorf("%s: %.300s", what, p.Doc)
	}
}

func (p contentPart) plaintext() []byte {
	if p.Get("plaintext_base64") == nil {
		return p.hex("plaintext_utf8_hex")
	}
	content, err := base64.StdEncoding.DecodeString(p.text("plaintext_base64"))
	p.want(err == nil, "plaintext")
	return content
}

// eachPart runs a test for every member of a section, or for every case of one that is a list.
func eachPart(tests map[string]func(contentPart)) func(*testing.T, vectors.Section) {
	return func(t *testing.T, s vectors.Section) {
		var section protocol.Doc
		s.Decode(t, &section)
		for name, value := range section.Members() {
			t.Run(name, func(t *testing.T) {
				cases := slices.Collect(value.Elements())
				if value.IsObject() {
					cases = append(cases, value)
				}
				if tests[name] == nil || len(cases) == 0 {
					t.Fatal("no test reads this")
				}
				for _, c := range cases {
					tests[name](contentPart{t, c})
				}
			})
		}
	}
}

func TestMessageContentVectors(t *testing.T) {
	n := protocol.Network(vectors.Load(t, "message-content-v1.json").Network)
	validBody := func(p contentPart) {
		var body protocol.Body
		p.want(protocol.Decode(p.Get("body"), &body) == nil, "refused")
		p.want(body.IsMarkdown() == (p.Get("expected") != nil || bytes.Contains(p.Get("interpretation"), []byte("commonmark"))), "interpretation")
	}
	vectors.Run(t, "message-content-v1.json", vectors.Sections{
		"body": eachPart(map[string]func(contentPart){
			"media":                  testStoredContent,
			"body_cases":             validBody,
			"rendering_safety_cases": validBody, // the screen's renderer draws them in its own tests
			"invalid_body_cases":     func(p contentPart) { p.want(protocol.Decode(p.Get("body"), new(protocol.Body)) != nil, "accepted") },
		}),
		"attachment_encryption": func(t *testing.T, s vectors.Section) {
			p := contentPart{T: t}
			s.Decode(t, &p.Doc)
			testStoredContent(p)
		},
		"hash_references": eachPart(map[string]func(contentPart){
			"encrypted_attachment":    testStoredContent,
			"re_encrypted_attachment": testStoredContent,
			"uri_generation": func(p contentPart) {
				ref, _, err := protocol.NewContent(p.plaintext(), "image/png")
				addressed, ok := protocol.ParseHashURI(p.text("uri"))
				p.want(err == nil && ref.Hash.String() == p.text("hash") && ok && addressed == ref.Hash, "address")
			},
			"hash_cases": func(p contentPart) {
				p.want((protocol.Decode(p.Get("value"), new(protocol.Digest)) == nil) == contentField[bool](p, "valid"), "validity")
			},
			"resolution_cases": testResolution,
			"markdown_cases": func(p contentPart) {
				var attachments []protocol.ContentReference
				var want []int
				for target := range p.Get("expected_targets").Elements() {
					var ref protocol.ContentReference
					uri := contentPart{p.T, target}.text("uri")
					p.want(ref.Hash.UnmarshalText([]byte(strings.Replace(uri, "ni:///sha-256;", "sha256:", 1))) == nil, "target")
					attachments = append(attachments, ref)
					want = append(want, slices.Index(attachments, ref))
				}
				p.want(slices.Equal(markdowntest.References(contentField[protocol.Body](p, "body"), attachments), want), "targets")
			},
			"private_message": func(p contentPart) { testPrivateContent(p, n) },
			"group_message":   func(p contentPart) { testGroupContent(p, n) },
		}),
	})
}

func testStoredContent(p contentPart) {
	var ref protocol.ContentReference
	p.want(protocol.Decode(p.Get("reference"), &ref) == nil, "reference")
	stored, err := sealContent(ref, p.plaintext())
	p.want(err == nil && int64(len(stored)) == ref.StoredSize(), "size")
	if ref.Encryption != nil {
		p.want(bytes.Equal(ref.AAD(), p.hex("aad_utf8_hex")), "AAD")
		p.want(protocol.Bytes(stored).String() == p.text("ciphertext_and_tag"), "ciphertext")
	}
	p.want(ref.Verify(bytes.NewReader(stored)) == nil, "content")
	whole, _ := ref.Seal(p.plaintext())
	content, err := ref.Open(stored)
	p.want(err == nil && bytes.Equal(content, p.plaintext()) && bytes.Equal(whole, stored), "content in one piece")

	// Other content fails even if it was encrypted with the right key, and so does a damaged copy.
	other, _ := sealContent(ref, make([]byte, ref.Size))
	flipped := slices.Clone(stored)
	flipped[len(flipped)-1] ^= 1
	for _, wrong := range [][]byte{other, flipped, stored[1:], stored[:len(stored)-1], append(slices.Clone(stored), 0)} {
		content, err := ref.Open(wrong)
		p.want(err != nil && content == nil && errors.Is(ref.Verify(bytes.NewReader(wrong)), protocol.ErrWrongContent), "other content is accepted")
	}
}

func sealContent(ref protocol.ContentReference, plaintext []byte) ([]byte, error) {
	if ref.Encryption == nil {
		return plaintext, nil
	}
	encrypting, err := ref.Encryption.Crypt(bytes.NewReader(plaintext), 0)
	if err != nil {
		return nil, err
	}
	ciphertext, _ := io.ReadAll(encrypting)
	tag, err := ref.Tag(bytes.NewReader(ciphertext))
	return append(ciphertext, tag...), err
}

func testResolution(p contentPart) {
	body := protocol.Body{ContentType: protocol.Markdown, Text: "[x](" + p.text("uri") + ")"}
	var message protocol.DirectMessage
	err := protocol.Decode(protocol.MustEncode(protocol.DirectMessage{Body: &body}).With("attachments", p.Get("attachments")), &message)
	want := -1
	switch p.at("expected").text("status") {
	case "invalid_attachments":
		p.want(err != nil, "accepted")
		return
	case "resolved":
		want = contentField[int](p.at("expected"), "index")
	}
	p.want(err == nil && slices.Equal(markdowntest.References(body, message.Attachments), []int{want}), "resolution")
}

// alteredContent returns a message's plaintext with another hash wherever it has its attachment's.
func alteredContent(p contentPart) []byte {
	hash := contentField[[]protocol.ContentReference](p.at("content"), "attachments")[0].Hash
	other := sha256.Sum256(nil)
	return bytes.ReplaceAll(p.plaintext(), []byte(protocol.Bytes(hash[:]).String()), []byte(protocol.Bytes(other[:]).String()))
}

func testPrivateContent(p contentPart, n protocol.Network) {
	want, key := contentField[protocol.Envelope](p, "envelope"), contentField[protocol.Bytes](p, "content_key")
	device := protocol.NewDevice(contentField[protocol.Key32](p, "signing_private_key"), protocol.Key32{})
	seal := func(plaintext []byte) protocol.Envelope {
		e, _, err := protocol.SealEnvelope(n, bytes.NewReader(slices.Concat(key, want.Payload.Nonce[:])), device, want.Header, plaintext)
		p.want(err == nil, "sealing")
		return e
	}
	p.want(seal(p.plaintext()).JSON().Equal(want.JSON()) && bytes.Equal(want.AAD(n), p.hex("aad_utf8_hex")), "envelope")
	var message protocol.DirectMessage
	plaintext, err := want.Payload.Open(key, want.AAD(n))
	p.want(err == nil && protocol.Decode(plaintext, &message) == nil && slices.Equal(markdowntest.References(*message.Body, message.Attachments), []int{0}), "content")
	p.want(n.VerifyDevice(seal(alteredContent(p)).JSON(), device.Identity("").SigningKey, want.Signature, "device_signature") != nil, "another hash verifies")
}

func testGroupContent(p contentPart, n protocol.Network) {
	want, secret := contentField[group.Envelope](p, "envelope"), contentField[protocol.Key32](p, "epoch_application_secret")
	from := group.Sender{Account: protocol.AccountID(p.text("sender_account")), Device: protocol.DeviceID(p.text("sender_device_id"))}
	device := protocol.NewDevice(contentField[protocol.Key32](p, "signing_private_key"), protocol.Key32{})
	seal := func(plaintext []byte) group.Envelope {
		e, err := want.Seal(n, bytes.NewReader(contentField[protocol.Bytes](p, "message_nonce")), device, from, secret, plaintext)
		p.want(err == nil, "sealing")
		return e
	}
	p.want(seal(p.plaintext()).JSON().Equal(want.JSON()), "envelope")
	plaintext, err := want.Open(n, from, secret)
	read, readErr := group.ReadPlaintext(plaintext, 1)
	p.want(err == nil && readErr == nil && slices.Equal(markdowntest.References(*read.Content.Body, read.Content.Attachments), []int{0}), "content")
	p.want(n.VerifyDevice(seal(alteredContent(p)).JSON(), device.Identity("").SigningKey, want.Signature, "device_signature") != nil, "another hash verifies")
}
