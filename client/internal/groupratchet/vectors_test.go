package groupratchet

import (
	"bytes"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

var update = flag.Bool("update", false, "write new test vectors")

const vectorsFile = "../../../docs/extensions/group-ratchet-vectors.json"

// vectors follow one another: the message, the start and the answer all use the last of the steps.
type vectors struct {
	Network protocol.Network `json:"network"`
	Seed    protocol.Key32   `json:"seed"`
	// Steps begins with the seed.
	Steps   []group.KeyChain `json:"steps"`
	Message struct {
		Header    group.Header   `json:"header"`
		Sender    group.Sender   `json:"sender"`
		Plaintext string         `json:"plaintext"`
		Key       protocol.Key32 `json:"message_key"`
		Locked    protocol.Doc   `json:"locked"`
	} `json:"message"`
	Start struct {
		AccountKey protocol.Bytes `json:"account_private_key"`
		CardKey    protocol.Key32 `json:"card_private_key"`
		Ephemeral  protocol.Key32 `json:"ephemeral_private_key"`
		Seed       protocol.Key32 `json:"seed"`
		Object     protocol.Doc   `json:"object"`
	} `json:"start"`
	Answer struct {
		Seed    protocol.Key32 `json:"x_wing_seed"`
		Request protocol.Doc   `json:"request"`
		Object  protocol.Doc   `json:"object"`
		Opened  protocol.Doc   `json:"opened"`
	} `json:"answer"`
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func filled(b byte) protocol.Key32 { return protocol.Key32(bytes.Repeat([]byte{b}, 32)) }

func newVectors() (v vectors) {
	const step = 500_000
	n := protocol.OpenNetwork
	v.Network, v.Seed = n, filled(1)
	for i := range int64(3) {
		c, _ := group.NewKeyChain(v.Seed, step).At(step + i)
		v.Steps = append(v.Steps, c)
	}
	last, accountKey := v.Steps[2], filled(2)
	v.Start.AccountKey, v.Start.CardKey, v.Start.Ephemeral, v.Start.Seed = accountKey[:], filled(3), filled(4), filled(5)
	key := sure(neo.NewKey(accountKey[:]))
	account := n.Account(key.Public().ScriptHash())
	device := protocol.NewDevice(filled(6), filled(7)).Identity(account).ID(n)
	card := sure(protocol.RatchetCardBody{Serial: step * 3600_000, Key: group.PublicKey(v.Start.CardKey), Devices: []protocol.DeviceID{device}, AllAble: true}.Sign(n, key))
	cards, head := carrying{[]protocol.Doc{card.JSON()}}, protocol.Digest(filled(8))

	m := &v.Message
	m.Header = group.Header{MessageID: protocol.NewMessageID(), Group: group.DeriveID(n, account, "", make([]byte, 16)), Epoch: 1, CreatedAt: last.Step * 3600}
	m.Sender = group.Sender{Account: account, Device: device}
	m.Plaintext = string(sure(protocol.Typed(group.TypeContent, group.Content{Body: &protocol.Body{ContentType: protocol.PlainText, Text: "Hello"}})))
	m.Key, m.Locked = last.MessageKey(n, m.Header, m.Sender), sure(last.Lock(n, bytes.NewReader(make([]byte, 12)), m.Header, m.Sender, []byte(m.Plaintext)))

	v.Start.Object = typed(typeStart, start{cards, group.NewStart(last, v.Start.Seed, v.Start.Ephemeral, map[protocol.AccountID]protocol.Key32{account: card.Key}), head})

	v.Answer.Seed = filled(9)
	p := plea{Key: xwing.Seed(v.Answer.Seed).Public(), First: 7}
	given := gift{Chains: []chain{{KeyChain: last, Sequence: 1, StartedAt: step * 3600, Head: head}}, Keys: appendKey(nil, 7, m.Key), Through: 8}
	v.Answer.Request, v.Answer.Opened = typed(typeRequest, request{cards, p}), protocol.MustEncode(given)
	v.Answer.Object = typed(typeAnswer, answer{cards, device, p.id(), head, false, sure(given.seal(m.Header.Group, device, p))})
	return v
}

func decoded[T any](doc protocol.Doc) (value T) {
	sure(0, protocol.Decode(sure(protocol.Canonical(doc)), &value))
	return value
}

func TestVectors(t *testing.T) {
	if *update {
		sure(0, os.WriteFile(vectorsFile, append(sure(json.Marshal(newVectors(), jsontext.WithIndent("  "))), '\n'), 0o644))
	}
	var v vectors
	sure(0, json.Unmarshal(sure(os.ReadFile(vectorsFile)), &v))
	n, m, last := v.Network, v.Message, v.Steps[len(v.Steps)-1]
	check := func(what string, same bool) {
		t.Helper()
		if !same {
			t.Errorf("%s differs", what)
		}
	}
	for _, want := range v.Steps {
		got, _ := group.NewKeyChain(v.Seed, v.Steps[0].Step).At(want.Step)
		check("a step", got == want)
	}

	locked := decoded[group.Locked](m.Locked)
	check("the message key", last.MessageKey(n, m.Header, m.Sender) == m.Key)
	check("the plaintext", string(sure(locked.Open(n, m.Header, m.Sender, m.Key))) == m.Plaintext)
	again := sure(last.Lock(n, bytes.NewReader(locked.Payload.Nonce[:]), m.Header, m.Sender, []byte(m.Plaintext)))
	check("the locked message", again.Equal(sure(protocol.Canonical(m.Locked))))

	s := decoded[start](v.Start.Object)
	card := decoded[protocol.RatchetCard](s.Cards[0])
	check("the card", card.Verify(n) == nil && card.Key == group.PublicKey(v.Start.CardKey))
	check("the start", reflect.DeepEqual(s.Start, group.NewStart(last, v.Start.Seed, v.Start.Ephemeral, map[protocol.AccountID]protocol.Key32{card.Account: card.Key})))
	check("the started chain", sure(s.Open(v.Steps[0], card.Account, v.Start.CardKey)) == group.NewKeyChain(v.Start.Seed, s.Step))

	r, a := decoded[request](v.Answer.Request), decoded[answer](v.Answer.Object)
	check("the one-time key", bytes.Equal(r.Key, xwing.Seed(v.Answer.Seed).Public()) && r.id() == a.Request)
	given := sure(a.open(m.Header.Group, v.Answer.Seed))
	check("the answer", protocol.MustEncode(given).Equal(sure(protocol.Canonical(v.Answer.Opened))))
	check("what it gives", given.Chains[0].KeyChain == last && given.messageKeys()[r.First] == m.Key)
}
