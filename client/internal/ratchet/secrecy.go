package ratchet

import (
	"maps"
	"slices"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// These hold, by blinded account, whether all of its devices had the ratchet, and its post-quantum
	// layer, when last seen.
	secretChats      = profile.Table[bool]("ratchet_chats")
	postQuantumChats = profile.Table[bool]("ratchet_post_quantum_chats")

	// postQuantumDevices holds, by blinded ID, the devices that have ever declared or used the layer.
	// It outlasts their sessions.
	postQuantumDevices = profile.Table[bool]("ratchet_post_quantum_devices")
)

// layers is what all of some devices have.
type layers struct{ ratchet, postQuantum bool }

func layersOf(tx *profile.Tx, devices protocol.Devices) layers {
	all := layers{true, true}
	for id, cert := range devices {
		postQuantum := hasPostQuantum(tx, id, cert)
		all.postQuantum = all.postQuantum && postQuantum
		all.ratchet = all.ratchet && (postQuantum || cert.HasRatchet() || peers.Has(tx, peerKey(tx, cert.Account, id)))
	}
	return all
}

func declaresPostQuantum(cert protocol.Certificate) bool {
	return cert.HasRatchet() && cert.Declares(protocol.FeaturePostQuantum)
}

func hasPostQuantum(tx *profile.Tx, id protocol.DeviceID, cert protocol.Certificate) bool {
	return declaresPostQuantum(cert) || pinned(tx, id)
}

func pinned(tx *profile.Tx, id protocol.DeviceID) bool {
	return postQuantumDevices.Has(tx, tx.Blind(string(id)))
}

// pin makes sure that a device is never again written to without the layer.
func pin(tx *profile.Tx, id protocol.DeviceID) {
	if !pinned(tx, id) {
		postQuantumDevices.Put(tx, tx.Blind(string(id)), true)
	}
}

// pinDeclared pins the devices of a parcel, and this one, before anything can make it wait.
func (r *Ratchet) pinDeclared(p Parcel) error {
	devices := p.readers(r.self.DeviceID)
	devices[r.self.DeviceID] = r.self.State().Certificate
	err := r.self.Store.View(func(tx *profile.Tx) error {
		maps.DeleteFunc(devices, func(id protocol.DeviceID, cert protocol.Certificate) bool {
			return !declaresPostQuantum(cert) || pinned(tx, id)
		})
		return nil
	})
	if err != nil || len(devices) == 0 {
		return err
	}
	return r.self.Store.Update(func(tx *profile.Tx) error {
		for id := range devices {
			pin(tx, id)
		}
		return nil
	})
}

// postQuantum reports whether this device has the layer.
func (r *Ratchet) postQuantum(tx *profile.Tx) bool {
	return hasPostQuantum(tx, r.self.DeviceID, r.self.State().Certificate)
}

// Secrecy says how what is written to a direct chat now is protected. Until this device has written
// to it, that goes by the devices that the account was last known to have, if any.
func (r *Ratchet) Secrecy(tx *profile.Tx, chat string) history.Secrecy {
	own := layersOf(tx, r.self.Devices())
	s := history.Secrecy{ForwardSecret: own.ratchet && r.enabled(), PostQuantum: own.postQuantum && r.postQuantum(tx)}
	if !s.PostQuantum {
		s.HeldBackBy = append(s.HeldBackBy, r.self.Account)
	}
	if chat == string(r.self.Account) {
		return s
	}
	secret, seen := secretChats.Get(tx, tx.Blind(chat))
	postQuantum, _ := postQuantumChats.Get(tx, tx.Blind(chat))
	if !seen {
		devices := contacts.KnownDevices(tx, protocol.AccountID(chat)).Current(r.self.Network, r.self.Now())
		has := layersOf(tx, devices)
		seen = len(devices) > 0
		secret, postQuantum = seen && has.ratchet, seen && has.postQuantum
	}
	if seen && !postQuantum {
		s.HeldBackBy = append(s.HeldBackBy, protocol.AccountID(chat))
		slices.Sort(s.HeldBackBy)
	}
	s.ForwardSecret, s.PostQuantum = s.ForwardSecret && secret, s.PostQuantum && postQuantum
	return s
}

// note records what all of another account's devices have.
func note(tx *profile.Tx, account protocol.AccountID, has layers) {
	key := tx.Blind(string(account))
	secret, seen := secretChats.Get(tx, key)
	postQuantum, _ := postQuantumChats.Get(tx, key)
	if !seen || has != (layers{secret, postQuantum}) {
		secretChats.Put(tx, key, has.ratchet)
		postQuantumChats.Put(tx, key, has.postQuantum)
		history.Log(tx, history.Change{Type: history.ChatChanged, Chat: string(account)})
	}
}

// NoteDevices brings a chat up to date with the other account's devices, before anything more is written to it.
func (r *Ratchet) NoteDevices(tx *profile.Tx, state protocol.DeviceState) {
	devices := state.Current(r.self.Network, r.self.Now())
	if len(devices) > 0 && secretChats.Has(tx, tx.Blind(string(state.Account))) {
		note(tx, state.Account, layersOf(tx, devices))
	}
}

// NoteWriter records that a chat is held back, if the device that wrote a message in it lacks a layer.
func NoteWriter(tx *profile.Tx, in inbox.Incoming) {
	if in.Own || declaresPostQuantum(in.Signer) {
		return
	}
	if has := layersOf(tx, protocol.Devices{in.Envelope.FromDevice: in.Signer}); !has.postQuantum {
		others, _ := secretChats.Get(tx, tx.Blind(string(in.Envelope.From)))
		note(tx, in.Envelope.From, layers{ratchet: has.ratchet && (others || in.ForwardSecret)})
	}
}

// noteSender remembers what a sender's certificate declares.
func (r *Ratchet) noteSender(tx *profile.Tx, in inbox.Incoming) {
	if declaresPostQuantum(in.Signer) {
		pin(tx, in.Envelope.FromDevice)
	}
}
