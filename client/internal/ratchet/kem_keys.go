package ratchet

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/pqchain"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// kemSecret is the private half of an X-Wing key with which other devices start sessions.
type kemSecret struct {
	Private pqchain.PrivateKey
	MadeAt  time.Time
	// Shared is set for a key that is published in packages. Any other was given to one device.
	Shared bool `json:",omitzero"`
	// Of a shared key, UsedAt is when it first started a session, and GoneAt when it was replaced.
	UsedAt, GoneAt time.Time `json:",omitzero"`
	// Pieces is how many packages have been made with a piece of it.
	Pieces int `json:",omitzero"`
}

// givenKey is another device's one-time X-Wing key.
type givenKey struct {
	Public    []byte
	ExpiresAt time.Time
}

const (
	kemSecrets = profile.Table[kemSecret](profile.SecretPrefix + "kem_keys") // by blinded key ID
	givenKeys  = profile.Table[givenKey]("ratchet_given_keys")               // as peers

	givenKeyLife = 30 * 24 * time.Hour
	// usedKeyLife is how long a shared key stays published once it opens a message. Replacing it
	// replaces every package, so that is not done for each session.
	usedKeyLife = 12 * time.Hour
)

// spent reports whether no first message for the key is awaited any more.
func (s kemSecret) spent(now time.Time) bool {
	if !s.Shared {
		return now.Sub(s.MadeAt) > givenKeyLife+outbox.MaxAge
	}
	return !s.GoneAt.IsZero() && now.Sub(s.GoneAt) > 24*time.Hour
}

// sharedKey is the key that packages are to have now. The zero value is that of a device without the layer.
type sharedKey struct {
	kemSecret
	public, id []byte
}

func (k sharedKey) save(tx *profile.Tx) { kemSecrets.Put(tx, secretKey(tx, k.id), k.kemSecret) }

// currentSharedKey returns the shared key, which it replaces if that is due. The caller saves it.
func currentSharedKey(tx *profile.Tx, now time.Time) sharedKey {
	current := kemSecret{Private: pqchain.NewKey(), MadeAt: now, Shared: true}
	for key, s := range kemSecrets.Scan(tx, profile.Range{}) {
		switch {
		case !s.Shared || !s.GoneAt.IsZero():
		case now.Sub(s.MadeAt) < lastResortLife && (s.UsedAt.IsZero() || now.Sub(s.UsedAt) < usedKeyLife):
			current = s
		default:
			s.GoneAt = now
			kemSecrets.Put(tx, key, s)
		}
	}
	public := pqchain.Public(current.Private)
	return sharedKey{current, public, pqchain.KeyID(public)}
}

// nextPiece returns the pieces in turn, so that any three packages in a row have the whole key.
func (k *sharedKey) nextPiece() protocol.KEMPiece {
	k.Pieces++
	return protocol.CutKEMKey(k.id, k.public)[(k.Pieces-1)%protocol.KEMPieces]
}

// spendKEMKey records that a key has started a session.
func spendKEMKey(tx *profile.Tx, id []byte, now time.Time) {
	key := secretKey(tx, id)
	switch s, _ := kemSecrets.Get(tx, key); {
	case !s.Shared:
		kemSecrets.Delete(tx, key)
	case s.UsedAt.IsZero():
		s.UsedAt = now
		kemSecrets.Put(tx, key, s)
	}
}

// fieldKEMKeys holds one-time keys, by the device that each is for, in an object that goes in the standard form.
const fieldKEMKeys = "godwit_kem_keys"

// giveKeys adds one-time keys to a consent, a card or an offer, so that its readers need none from a relay.
func (r *Ratchet) giveKeys(tx *profile.Tx, to protocol.Devices, content protocol.Doc) protocol.Doc {
	typ, _ := content.Type()
	if typ != protocol.TypeConsent && typ != protocol.TypeContactCard && typ != typeOffer || !r.postQuantum(tx) {
		return content
	}
	keys := map[protocol.DeviceID]protocol.Bytes{}
	for id, cert := range to {
		wanted := hasPostQuantum(tx, id, cert) && getPeer(tx, cert.Account, id).needsPackage(true)
		if typ == typeOffer {
			wanted = content.Get("packages").Get(string(id)) != nil
		}
		if wanted {
			s := kemSecret{Private: pqchain.NewKey(), MadeAt: r.self.Now()}
			keys[id] = pqchain.Public(s.Private)
			kemSecrets.Put(tx, secretKey(tx, pqchain.KeyID(keys[id])), s)
		}
	}
	if len(keys) == 0 {
		return content
	}
	return content.With(fieldKEMKeys, protocol.MustEncode(keys))
}

// takeGivenKey keeps the key that a message has for this device, for the next session with its sender.
func (r *Ratchet) takeGivenKey(tx *profile.Tx, in inbox.Incoming) {
	keys := in.Content.Get(fieldKEMKeys)
	if keys == nil || !in.Content.Is(protocol.TypeConsent) && r.knows(tx, in) != nil {
		return
	}
	var given map[protocol.DeviceID]protocol.Bytes
	if protocol.Decode(keys, &given) != nil || pqchain.CheckKey(given[r.self.DeviceID]) != nil {
		return
	}
	madeAt := time.Unix(min(in.Envelope.CreatedAt, r.self.Now().Unix()), 0)
	givenKeys.Put(tx, peerKey(tx, in.Envelope.From, in.Envelope.FromDevice), givenKey{given[r.self.DeviceID], madeAt.Add(givenKeyLife)})
}

// tidyKEMKeys forgets the keys that are past their time.
func tidyKEMKeys(tx *profile.Tx, now time.Time) {
	for key, s := range kemSecrets.Scan(tx, profile.Range{}) {
		if s.spent(now) {
			kemSecrets.Delete(tx, key)
		}
	}
	for key, given := range givenKeys.Scan(tx, profile.Range{}) {
		if now.After(given.ExpiresAt) {
			givenKeys.Delete(tx, key)
		}
	}
}
