package groupratchet_test

import (
	"bytes"
	"compress/flate"
	"crypto/hkdf"
	"crypto/hpke"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// The thief follows docs/extensions/group-ratchet.md, and uses none of the package that it tests.

const (
	typeStart   = "godwit.group.ratchet.start"
	typeRequest = "godwit.group.ratchet.request"
	typeAnswer  = "godwit.group.ratchet.answer"
	typeOffer   = "godwit.group.history.offer"
)

type key = protocol.Key32

func derive(secret []byte, label string, info []byte) key {
	salt := sha256.Sum256([]byte("godwit.group.ratchet.v1 " + label))
	return key(must(hkdf.Key(sha256.New, secret, salt[:], string(info), keybox.KeySize)))
}

func aadOf(h group.Header, from group.Sender) []byte {
	h.Notify = false
	return network.Input(protocol.MustEncode(struct {
		Type string `json:"$type"`
		group.Header
		group.Sender
	}{"meshline.group.message.aad", h, from}))
}

func xWingKey(seed key) protocol.Bytes {
	return must(hpke.MLKEM768X25519().NewPrivateKey(seed[:])).PublicKey().Bytes()
}

func openAnswer(seed key, id group.ID, asker protocol.DeviceID, sealed []byte) ([]byte, error) {
	info := typeAnswer + "\x00" + string(id) + "\x00" + string(asker)
	return hpke.Open(must(hpke.MLKEM768X25519().NewPrivateKey(seed[:])), hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(info), sealed)
}

func unbox(k key, sealed []byte) ([]byte, error) {
	return keybox.Decrypt(k[:], make([]byte, keybox.NonceSize), sealed, nil)
}

func field[T any](doc protocol.Doc, name string) (value T) {
	_ = protocol.Decode(doc.Get(name), &value) // one that is absent stays zero
	return value
}

// thief has the host's tape, and takes any 32 bytes that it comes across for a key of every kind.
type thief struct {
	w    *world
	keys map[key]bool
	// privates has the keys by their X25519 public halves, and seeds by the requests that they would make with X-Wing.
	privates map[key]key
	seeds    map[string]key
	// steps has those that follow from the keys, for as many hours as the tape is long.
	steps map[key]bool
	// epochs has what may be the epochs' secrets.
	epochs map[int64][]key
	// outer and inner hold what it has opened of the two layers, by sequence.
	outer, inner map[int64]protocol.Doc
	// passedOn holds the bundles that it has opened.
	passedOn [][]byte
}

func (w *world) newThief() *thief {
	return &thief{
		w: w, keys: map[key]bool{}, privates: map[key]key{}, seeds: map[string]key{}, epochs: map[int64][]key{},
		outer: map[int64]protocol.Doc{}, inner: map[int64]protocol.Doc{},
	}
}

// rob copies a profile, and opens all that it can.
func (w *world) rob(m *member) *thief { return w.newThief().steal(m).work() }

// steal reads every file of a profile, with what is left of deleted records.
func (th *thief) steal(m *member) *thief {
	m.Stop()
	th.search(testprofile.Unearth(th.w.t, m.Options.Dir))
	m.Open()
	return th
}

var base64Text = regexp.MustCompile(`"(?:sha256:)?([A-Za-z0-9+/_-]{43,})=*"`)

// search takes the keys in some JSON, and in the JSON and the lists of message keys that are encoded in it.
func (th *thief) search(data []byte) {
	for _, match := range base64Text.FindAllSubmatch(data, -1) {
		raw, err := base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_").Replace(string(match[1])))
		switch {
		case err != nil:
		case len(raw) == keybox.KeySize:
			th.learn(key(raw))
		case len(raw)%(8+keybox.KeySize) == 0 && raw[0] == 0:
			for entry := range slices.Chunk(raw, 8+keybox.KeySize) {
				th.learn(key(entry[8:]))
			}
		default:
			th.search(raw)
		}
	}
}

func (th *thief) learn(k key) {
	if !th.keys[k] {
		request := sha256.Sum256(xWingKey(k))
		th.keys[k], th.privates[group.PublicKey(k)], th.seeds[protocol.Bytes(request[:16]).String()] = true, k, k
	}
}

// work brings the tape up to date, and goes over it until nothing more opens.
func (th *thief) work() *thief {
	th.w.record()
	messages := th.w.tape.inOrder()
	for known := -1; known < len(th.keys)+len(th.outer); {
		known = len(th.keys) + len(th.outer)
		th.openEpochs()
		th.stepForward(int(messages[len(messages)-1].CreatedAt-messages[0].CreatedAt)/3600 + 2)
		for _, m := range messages {
			th.openOuter(m)
			switch doc := th.outer[m.sequence]; {
			case doc.Is(group.TypeLocked):
				th.openInner(m, doc)
			case doc.Is(typeStart):
				th.openStart(doc)
			case doc.Is(typeAnswer):
				th.openAnswer(doc)
			}
			for _, doc := range []protocol.Doc{th.outer[m.sequence], th.inner[m.sequence]} {
				if doc.Is(typeOffer) {
					th.openBundle(doc)
				}
			}
		}
	}
	return th
}

func (th *thief) openEpochs() {
	id := group.ID(th.w.group)
	for bound, box := range th.w.tape.boxes {
		if secret, err := bound.Open(network, box, th.privates[bound.Key]); err == nil {
			th.learn(secret)
		}
	}
	commitments := map[protocol.Digest]bool{}
	for bound := range th.w.tape.boxes {
		commitments[bound.Commitment] = true
	}
	clear(th.epochs)
	for _, k := range slices.Collect(maps.Keys(th.keys)) {
		if commitments[group.Commit(network, id, k)] {
			for epoch, relay := range th.w.tape.secrets {
				th.epochs[epoch] = append(th.epochs[epoch], group.EpochSecret(network, id, epoch, k, relay))
				th.learn(group.EpochSecret(network, id, epoch, k, relay))
			}
		}
	}
}

func (th *thief) stepForward(hours int) {
	th.steps = map[key]bool{}
	for k := range th.keys {
		for range hours {
			th.steps[k], k = true, derive(k[:], "step", nil)
		}
	}
}

func (th *thief) openOuter(m recorded) {
	if th.outer[m.sequence] != nil {
		return
	}
	aad := aadOf(m.Header, m.from)
	for k := range th.keys {
		for _, messageKey := range [][]byte{k[:], must(keybox.WrappingKey(k[:], "Meshline/group-message-salt/v1", aad))} {
			if plain, err := m.Payload.Open(messageKey, aad); err == nil {
				th.outer[m.sequence] = plain
				th.search(plain)
				return
			}
		}
	}
}

func (th *thief) openInner(m recorded, doc protocol.Doc) {
	if th.inner[m.sequence] != nil {
		return
	}
	payload, aad := field[protocol.Payload](doc, "payload"), aadOf(m.Header, m.from)
	for step := range th.steps {
		for _, messageKey := range []key{step, derive(step[:], "message", aad)} {
			if plain, err := payload.Open(messageKey[:], aad); err == nil {
				th.inner[m.sequence] = plain
				th.search(plain)
				return
			}
		}
	}
}

// cards returns all that it has seen, oldest first.
func (th *thief) cards() (all []protocol.RatchetCard) {
	for _, sequence := range slices.Sorted(maps.Keys(th.outer)) {
		for _, card := range field[[]protocol.RatchetCard](th.outer[sequence], "cards") {
			if card.Serial > 0 && !slices.ContainsFunc(all, func(other protocol.RatchetCard) bool { return other.Key == card.Key }) {
				all = append(all, card)
			}
		}
	}
	return all
}

func (th *thief) openStart(doc protocol.Doc) {
	var s group.Start
	th.w.members[0].Must(protocol.Decode(doc, &s))
	for _, card := range th.cards() {
		private, has := th.privates[card.Key]
		if !has || s.Boxes[card.Account] == nil {
			continue
		}
		shared := must(keybox.Agree(protocol.NewDevice(key{}, private).EncryptionKey(), s.Enc[:]))
		info := slices.Concat([]byte(must(protocol.ParseBytes(string(s.Chain)))), []byte(card.Account))
		for step := range th.steps {
			if seed, err := unbox(derive(slices.Concat(shared, step[:]), "box", info), s.Boxes[card.Account]); err == nil {
				th.learn(key(seed))
				return
			}
		}
	}
}

func (th *thief) openAnswer(doc protocol.Doc) {
	if seed, has := th.seeds[field[string](doc, "request")]; has {
		th.search(must(openAnswer(seed, group.ID(th.w.group), field[protocol.DeviceID](doc, "device_id"), field[protocol.Bytes](doc, "sealed"))))
	}
}

func (th *thief) openBundle(offer protocol.Doc) {
	for account, box := range field[map[protocol.AccountID]group.Box](offer, "boxes") {
		for _, k := range slices.Collect(maps.Keys(th.keys)) {
			if bundleKey, err := (group.HistoryBox{Group: group.ID(th.w.group), Account: account}).Open(network, box, k); err == nil {
				th.learn(bundleKey)
			}
		}
	}
	for _, sealed := range append(slices.Collect(maps.Values(th.w.tape.uploads)), field[protocol.Bytes](offer, "content")) {
		for k := range th.keys {
			if packed, err := unbox(k, sealed); err == nil {
				plain := must(io.ReadAll(flate.NewReader(bytes.NewReader(packed))))
				th.passedOn = append(th.passedOn, plain)
				th.search(plain)
				break
			}
		}
	}
}

func (th *thief) hasRead(text string) bool {
	has := func(doc protocol.Doc) bool { return bytes.Contains(doc, []byte(text)) }
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(th.outer)), slices.Collect(maps.Values(th.inner))), has) ||
		bytes.Contains(bytes.Join(th.passedOn, nil), []byte(text))
}

func (th *thief) opens(texts ...string) *thief {
	th.w.t.Helper()
	for _, text := range texts {
		if !th.hasRead(text) {
			th.w.t.Fatalf("the thief does not open %q, so this test shows nothing", text)
		}
	}
	return th
}

// cannotOpen also demands that the standard encryption is not what has stopped it.
func (th *thief) cannotOpen(texts ...string) *thief {
	th.w.t.Helper()
	if len(th.outer) < len(th.w.tape.messages) {
		th.w.t.Errorf("the thief is past the standard encryption of only %d messages in %d", len(th.outer), len(th.w.tape.messages))
	}
	for _, text := range texts {
		if th.hasRead(text) {
			th.w.t.Errorf("the thief has opened %q", text)
		}
	}
	return th
}

// count returns how many objects of a type it has seen in the standard ciphertext.
func (th *thief) count(typ string) (n int) {
	for _, doc := range th.outer {
		if doc.Is(typ) {
			n++
		}
	}
	return n
}

// post has the host show an object that is signed with a stolen device's key.
func (th *thief) post(as *member, typ string, body protocol.Doc) {
	as.Stop()
	store := must(must(profile.Unlock(as.Options.Dir, nil)).Open())
	self := must(account.Load(store, th.w.now))
	as.Must(store.Close())
	as.Open()
	epoch := slices.Max(slices.Collect(maps.Keys(th.w.tape.secrets)))
	header := group.Header{Group: group.ID(th.w.group), Epoch: epoch, CreatedAt: th.w.now().Unix()}
	th.w.asOperator(func(o operator) {
		for _, secret := range th.epochs[epoch] { // one of them is right
			header.MessageID = protocol.NewMessageID()
			from := group.Sender{Account: self.Account, Device: self.DeviceID}
			m := must(header.Seal(network, rand.Reader, self.Device, from, secret, body.With("$type", protocol.MustEncode(typ))))
			o.append(group.Event{Epoch: epoch, Payload: m.JSON(), Signer: self.DeviceID})
		}
	})
}

// shown returns an account's latest card, or else the last whose key the thief has, as an object's cards.
func (th *thief) shown(of *member, latest bool) protocol.Doc {
	cards := slices.DeleteFunc(th.cards(), func(card protocol.RatchetCard) bool { return string(card.Account) != of.ID })
	if !latest {
		cards = slices.DeleteFunc(cards, func(card protocol.RatchetCard) bool { _, has := th.privates[card.Key]; return !has })
	}
	return protocol.MustEncode([]protocol.Doc{cards[len(cards)-1].JSON()})
}

// ask posts a request for every key, with a one-time key of the thief's.
func (th *thief) ask(as *member, cards protocol.Doc) {
	seed := group.NewSecret()
	th.learn(seed)
	th.post(as, typeRequest, protocol.Doc(`{"first":1}`).With("key", protocol.MustEncode(xWingKey(seed))).With("cards", cards))
}

// start posts a chain of the thief's, boxed to the members' latest cards. Its parent is the last that the thief can write under.
func (th *thief) start(as *member, cards protocol.Doc) {
	var parent group.KeyChain
	for _, m := range th.w.tape.inOrder() {
		if doc := th.outer[m.sequence]; th.inner[m.sequence] != nil {
			for step := range th.steps {
				messageKey, aad := derive(step[:], "message", aadOf(m.Header, m.from)), aadOf(m.Header, m.from)
				if _, err := field[protocol.Payload](doc, "payload").Open(messageKey[:], aad); err == nil {
					parent = group.KeyChain{ID: field[group.ChainID](doc, "chain_id"), Step: field[int64](doc, "step"), Key: step}
				}
			}
		}
	}
	keys, seed := map[protocol.AccountID]key{}, group.NewSecret()
	for _, card := range th.cards() {
		keys[card.Account] = card.Key
	}
	th.learn(seed)
	var head protocol.Digest
	th.w.asOperator(func(o operator) { head = o.state().Head })
	start := protocol.MustEncode(group.NewStart(parent, seed, group.NewSecret(), keys))
	th.post(as, typeStart, start.With("cards", cards).With("head", protocol.MustEncode(head)))
}
