package channel

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/internal/markdowntest"
)

type signedCase struct {
	Name    string       `json:"name"`
	Request protocol.Doc `json:"request"`
	Input   vectors.Hex  `json:"signing_input_utf8_hex"`
}

type testSigner struct {
	Private protocol.Key32 `json:"private_key"`
	Public  protocol.Key32 `json:"public_key"`
}

func signerOf(t *testing.T, s vectors.Section) (*protocol.Device, protocol.Key32) {
	var signer testSigner
	s.DecodeAt(t, "/channel_signer", &signer)
	return protocol.NewDevice(signer.Private, protocol.Key32{1}), signer.Public
}

// verifyWrite reads a post or an edit as a host does, and checks its signature.
func verifyWrite(n protocol.Network, doc protocol.Doc, key protocol.Key32) error {
	if typ, _ := doc.Type(); typ == TypePost {
		var p Post
		return protocol.First(p.UnmarshalJSON(doc), p.Verify(n, key))
	}
	var e Edit
	return protocol.First(e.UnmarshalJSON(doc), e.Verify(n, key))
}

func (c signedCase) checkSigning(t *testing.T, n protocol.Network, device *protocol.Device) {
	t.Helper()
	if got := n.Input(c.Request, signatureField); !bytes.Equal(got, c.Input) {
		t.Errorf("signing input is %s", got)
	}
	if got := n.Sign(c.Request, device, signatureField); !got.Equal(c.Request) {
		t.Errorf("signing gives %s", got)
	}
}

func TestChannelVectors(t *testing.T) {
	vectors.Run(t, "channels-v1.json", vectors.Sections{
		"channel_id": testIDVector,
		"media": func(t *testing.T, s vectors.Section) {
			var plaintext []byte
			var ref protocol.ContentReference
			s.DecodeAt(t, "/media/plaintext_base64", &plaintext)
			if err := protocol.Decode(s.At(t, "/media/reference"), &ref); err != nil {
				t.Fatal(err)
			}
			if ref.Hash != sha256.Sum256(plaintext) || ref.Size != int64(len(plaintext)) {
				t.Errorf("%+v does not describe the plaintext", ref)
			}
		},
		"channel_signer": func(t *testing.T, s vectors.Section) {
			if device, public := signerOf(t, s); !ed25519.Verify(public[:], []byte("x"), device.Sign([]byte("x"))) {
				t.Error("the private key does not match the public one")
			}
		},
		"channel_write_cases":    testWriteVectors,
		"channel_edit_sequences": testEditVectors,
	})
}

func testIDVector(t *testing.T, s vectors.Section) {
	var v struct {
		Input    Origin `json:"input"`
		Expected struct {
			JSON       string      `json:"canonical_json"`
			Hex        vectors.Hex `json:"utf8_hex"`
			Base64     string      `json:"utf8_base64"`
			Hash       vectors.Hex `json:"sha256_hex"`
			HashBase64 string      `json:"sha256_base64url"`
			ID         ID          `json:"channel_id"`
		} `json:"expected"`
	}
	s.Decode(t, &v)
	n, want := protocol.Network(s.Network), v.Expected
	input, hash := n.Input(v.Input.identity()), n.Hash(v.Input.identity())
	if string(input) != want.JSON || !bytes.Equal(input, want.Hex) || base64.StdEncoding.EncodeToString(input) != want.Base64 {
		t.Errorf("input is %s", input)
	}
	if !bytes.Equal(hash[:], want.Hash) || protocol.Bytes(hash[:]).String() != want.HashBase64 {
		t.Errorf("hash is %s", hash)
	}
	if got := v.Input.ID(n); got != want.ID {
		t.Errorf("ID is %s, want %s", got, want.ID)
	}
}

func testWriteVectors(t *testing.T, s vectors.Section) {
	var cases []signedCase
	s.Decode(t, &cases)
	n := protocol.Network(s.Network)
	device, public := signerOf(t, s)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			c.checkSigning(t, n, device)
			if err := verifyWrite(n, c.Request, public); err != nil {
				t.Fatal(err)
			}
			for _, changed := range tampered(c.Request) {
				if !changed.Equal(c.Request) && verifyWrite(n, changed, public) == nil {
					t.Errorf("accepted %s", changed)
				}
			}
			var content Content
			if err := protocol.DecodeNullable(c.Request, &content, Edit{}.Nullable); err != nil {
				t.Fatal(err)
			}
			if content.Body != nil && slices.Contains(markdowntest.References(*content.Body, content.Attachments), -1) {
				t.Error("a reference to an attachment is unresolved")
			}
		})
	}
}

// tampered returns doc with each part that the signature must protect changed in turn.
func tampered(doc protocol.Doc) []protocol.Doc {
	docs := []protocol.Doc{doc.With("message_id", protocol.MustEncode(protocol.NewMessageID()))}
	for _, field := range []string{"body", "attachments"} {
		docs = append(docs, doc.Without(field), doc.With(field, protocol.Doc("null")), doc.With(field, protocol.Doc("[]")))
	}
	if body := doc.Get("body"); body.IsObject() {
		docs = append(docs,
			doc.With("body", body.With("text", protocol.Doc(`"changed"`))),
			doc.With("body", body.With("content_type", protocol.Doc(`"text/html"`))))
	}
	return append(docs, bytes.ReplaceAll(doc, []byte("example.com"), []byte("example.org")))
}

type projection struct {
	Status      string       `json:"status"`
	Body        protocol.Doc `json:"body"`
	Attachments protocol.Doc `json:"attachments"`
	References  []struct {
		Status string `json:"status"`
		Index  int    `json:"index"`
	} `json:"reference_results"`
}

func testEditVectors(t *testing.T, s vectors.Section) {
	var writes []signedCase
	var sequences []struct {
		Name     string `json:"name"`
		PostCase string `json:"post_case"`
		Sequence int64  `json:"post_sequence"`
		Steps    []struct {
			signedCase
			Expected projection `json:"expected"`
		} `json:"steps"`
	}
	s.DecodeAt(t, "/channel_write_cases", &writes)
	s.Decode(t, &sequences)
	n := protocol.Network(s.Network)
	device, public := signerOf(t, s)
	for _, seq := range sequences {
		t.Run(seq.Name, func(t *testing.T) {
			var post Post
			if err := post.UnmarshalJSON(writes[slices.IndexFunc(writes, func(c signedCase) bool { return c.Name == seq.PostCase })].Request); err != nil {
				t.Fatal(err)
			}
			state := post.State()
			for i, step := range seq.Steps {
				step.checkSigning(t, n, device)
				var edit Edit
				var next State
				err := edit.UnmarshalJSON(step.Request)
				if err == nil {
					if edit.Sequence != seq.Sequence || edit.Verify(n, public) != nil {
						t.Fatalf("step %d has the wrong target or signature", i)
					}
					next, err = state.Apply(edit)
				}
				status := string(protocol.CodeOf(err))
				if err == nil {
					status = map[bool]string{true: "no_change", false: "applied"}[next.Equal(state)]
					state = next
					step.Expected.check(t, state)
				}
				if status != step.Expected.Status {
					t.Fatalf("step %d is %q (%v), want %s", i, status, err, step.Expected.Status)
				}
			}
		})
	}
}

func (want projection) check(t *testing.T, state State) {
	t.Helper()
	if !state.doc.Get("body").Equal(want.Body) || !state.doc.Get("attachments").Equal(want.Attachments) {
		t.Errorf("state is %s, want %s and %s", state.doc, want.Body, want.Attachments)
	}
	var got, indexes []int
	if state.Body != nil {
		got = markdowntest.References(*state.Body, state.Attachments)
	}
	for _, r := range want.References {
		indexes = append(indexes, map[string]int{"resolved": r.Index, "unresolved": -1}[r.Status])
	}
	if !slices.Equal(got, indexes) {
		t.Errorf("references are %v, want %v", got, indexes)
	}
}

func TestPostUpdateVectors(t *testing.T) {
	vectors.Run(t, "channel-post-updates.json", vectors.Sections{"cases": func(t *testing.T, s vectors.Section) {
		var cases []struct {
			ID      string         `json:"id"`
			Initial jsontext.Value `json:"initial"`
			Steps   []struct {
				ID       string       `json:"id"`
				Update   protocol.Doc `json:"update"`
				Expected protocol.Doc `json:"expected"`
			} `json:"steps"`
		}
		s.Decode(t, &cases)
		for _, c := range cases {
			var state State
			if err := state.UnmarshalJSON(c.Initial); err != nil {
				t.Fatal(err)
			}
			for _, step := range c.Steps {
				frame := step.Update.With("$type", protocol.MustEncode(TypeEdit)).
					With("channel_id", protocol.Doc(`"chan_AAECAwQFBgcICQoLDA0ODw"`)).With("target_sequence", protocol.Doc("1"))
				var edit Edit
				err := edit.UnmarshalJSON(protocol.OpenNetwork.Sign(frame, protocol.NewDevice(protocol.Key32{1}, protocol.Key32{2}), signatureField))
				if err == nil {
					state, err = state.Apply(edit)
				}
				// These cases write an absent body as null and absent attachments as [].
				got := protocol.Doc(`{"attachments":[],"body":null}`)
				for name, value := range state.doc.Members() {
					got = got.With(name, value)
				}
				if err != nil || !got.Equal(step.Expected) {
					t.Fatalf("%s, %s: got %s (%v), want %s", c.ID, step.ID, got, err, step.Expected)
				}
			}
		}
	}})
}
