package group

import (
	"bytes"
	"crypto/sha256"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
)

func TestVectors(t *testing.T) {
	vectors.Run(t, "groups-v1.json", vectors.Sections{
		"group_id":            testGroupID,
		"keying":              testKeying,
		"management_chain":    testChain,
		"encrypted_nicknames": testNicknames,
		"notification":        testNotification,
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// node is a part of the vector file.
type node protocol.Doc

func nodeOf(s vectors.Section) node { return node(must(protocol.Canonical(s.JSON))) }

func (n node) doc() protocol.Doc    { return protocol.Doc(n) }
func (n node) has(name string) bool { return n.doc().Get(name) != nil }

func (n node) at(path ...string) node {
	for _, name := range path {
		if n = node(n.doc().Get(name)); n == nil {
			panic("the vector has no " + name)
		}
	}
	return n
}

func (n node) list(path ...string) (items []node) {
	for item := range n.at(path...).doc().Elements() {
		items = append(items, node(item))
	}
	return items
}

// named finds the item of a list that has this name or label.
func named(items []node, name string) node {
	for _, item := range items {
		if item.has("name") && item.str("name") == name || item.has("label") && item.str("label") == name {
			return item
		}
	}
	panic("the vector has no case " + name)
}

func as[T any](n node, path ...string) (v T) {
	if err := json.Unmarshal(n.at(path...), &v); err != nil {
		panic(err)
	}
	return v
}

func (n node) str(path ...string) string         { return as[string](n, path...) }
func (n node) num(path ...string) int64          { return as[int64](n, path...) }
func (n node) is(path ...string) bool            { return as[bool](n, path...) }
func (n node) hex(path ...string) []byte         { return as[vectors.Hex](n, path...) }
func (n node) key(path ...string) protocol.Key32 { return as[protocol.Key32](n, path...) }

// random replays fixed inputs as randomness.
func (n node) random(names ...string) *bytes.Buffer {
	var b bytes.Buffer
	for _, name := range names {
		b.Write(as[protocol.Bytes](n, name))
	}
	return &b
}

// each runs the cases of a list as subtests.
func each(t *testing.T, cases []node, test func(*testing.T, node)) {
	if len(cases) == 0 {
		t.Error("there are no cases")
	}
	for _, c := range cases {
		t.Run(c.str("name"), func(t *testing.T) { test(t, c) })
	}
}

func testGroupID(t *testing.T, s vectors.Section) {
	n, in, want := protocol.Network(s.Network), nodeOf(s).at("input"), nodeOf(s).at("expected")
	input := n.Input(in.doc().With("$type", protocol.Doc(`"meshline.group.identity"`)))
	sum := sha256.Sum256(input)
	equal(t, "canonical JSON", string(input), want.str("canonical_json"))
	equal(t, "bytes", input, want.hex("utf8_hex"))
	equal(t, "digest", sum[:], want.hex("sha256_hex"))
	id := DeriveID(n, as[protocol.AccountID](in, "creator"), as[protocol.RelayID](in, "relay_id"), as[protocol.Bytes](in, "nonce"))
	equal(t, "ID", id, as[ID](want, "group_id"))
}

func testKeying(t *testing.T, s vectors.Section) {
	n, in, want := protocol.Network(s.Network), nodeOf(s).at("input"), nodeOf(s).at("expected")
	id, epoch := as[ID](in, "group_id"), in.num("epoch")
	from := Sender{as[protocol.AccountID](in, "account"), as[protocol.DeviceID](in, "device_id")}
	client, relay, member := in.key("client_group_secret"), in.key("relay_epoch_secret"), in.key("member_encryption_private_key")
	device := protocol.NewDevice(in.key("message_signing_private_key"), in.key("device_encryption_private_key"))
	otherNetwork, otherGroup := protocol.OpenNetwork, ID("grp_AAAAAAAAAAAAAAAAAAAAAA")

	equal(t, "member key", PublicKey(member), in.key("member_encryption_public_key"))
	equal(t, "commitment", Commit(n, id, client), as[protocol.Digest](want, "client_secret_commitment"))
	secret := EpochSecret(n, id, epoch, client, relay)
	equal(t, "application secret", secret, want.key("epoch_application_secret"))

	forMember := ClientBox{id, from.Account, PublicKey(member), Commit(n, id, client)}
	box := must(forMember.Seal(n, in.random("client_box_ephemeral_private_key", "client_box_nonce"), client))
	equal(t, "client box", box, as[Box](want, "client_secret_box"))
	equal(t, "client secret", must(forMember.Open(n, box, member)), client)
	for _, change := range []func(*ClientBox){
		func(c *ClientBox) { c.Group = otherGroup },
		func(c *ClientBox) { c.Account += "x" },
		func(c *ClientBox) { c.Key[0]++ },
		func(c *ClientBox) { c.Commitment[0]++ },
	} {
		other := forMember
		change(&other)
		if _, err := other.Open(n, box, member); err == nil {
			t.Errorf("the client box opens for %+v", other)
		}
	}
	if _, err := forMember.Open(otherNetwork, box, member); err == nil {
		t.Error("the client box opens on another network")
	}
	if _, err := forMember.Open(n, must(forMember.Seal(n, in.random("client_box_ephemeral_private_key", "client_box_nonce"), relay)), member); err == nil {
		t.Error("a box with a secret other than the one committed to is accepted")
	}

	forDevice := RelayBox{id, from.Account, from.Device, epoch}
	box = must(forDevice.Seal(n, in.random("relay_box_ephemeral_private_key", "relay_box_nonce"), in.key("device_encryption_public_key"), relay))
	equal(t, "relay box", box, as[Box](want, "relay_secret_box"))
	equal(t, "relay secret", must(forDevice.Open(n, box, device.EncryptionKey())), relay)
	for _, other := range []RelayBox{
		{otherGroup, from.Account, from.Device, epoch}, {id, "x", from.Device, epoch},
		{id, from.Account, "x", epoch}, {id, from.Account, from.Device, epoch + 1},
	} {
		if _, err := other.Open(n, box, device.EncryptionKey()); err == nil {
			t.Errorf("the relay box opens for %+v", other)
		}
	}

	header := Header{MessageID: as[protocol.MessageID](in, "message_id"), Group: id, Epoch: epoch, CreatedAt: in.num("message_created_at")}
	key, aad := header.key(n, from, secret)
	equal(t, "message key", key, want.key("message_key"))
	equal(t, "AAD", aad, want.hex("message_aad_utf8_hex"))
	plaintext := must(as[Envelope](want, "message").Open(n, from, secret))
	content := must(ReadPlaintext(plaintext, 4)).Content
	equal(t, "content", must(protocol.Typed(TypeContent, content)), in.at("message_content").doc())
	equal(t, "envelope", must(header.Seal(n, in.random("message_nonce"), device, from, secret, plaintext)).JSON(), want.at("message").doc())
	if _, err := ReadPlaintext(plaintext, 3); err == nil {
		t.Error("a message may answer itself")
	}
}
