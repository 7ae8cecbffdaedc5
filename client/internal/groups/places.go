package groups

import (
	"bytes"

	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// TypePlaces is the $type of [Places].
const TypePlaces = "godwit.file.places"

// MaxPlaces is the most files in one object.
const MaxPlaces = 500

// Places says where files from before a move are now. It holds no file's key or name.
type Places struct {
	Relay protocol.RelayID `json:"relay_id"`
	Files []Place          `json:"files"`
}

// Place is one file's upload.
type Place struct {
	File   protocol.Digest `json:"file"`
	Upload uploadwire.ID   `json:"upload_id"`
}

// Check implements [protocol.Checker].
func (p Places) Check() error {
	return protocol.Require(len(p.Files) <= MaxPlaces, "there are too many files")
}

// placed is such an object as it was said. They are few, so they are searched when a file is fetched.
type placed struct {
	Group   group.ID
	From    protocol.AccountID
	Manages bool `json:",omitzero"`
	Object  protocol.Doc
	Proof   *group.Proof
}

const placements = profile.Table[placed]("group_file_places") // by the group's blinded ID, then the sequence

func keepPlaces(u *update, from protocol.AccountID, role group.Role, proof *group.Proof, doc protocol.Doc) error {
	var object Places
	err := protocol.Decode(doc, &object)
	if err == nil && u.Chain.Base > 0 {
		mergePlaces(u.tx, placed{u.ID, from, role.Manages(), protocol.MustEncode(object), proof})
	}
	return err
}

func exportPlaces(_ *profile.Tx, _ profile.Key, p placed) (placed, bool) { return p, true }

func mergePlaces(tx *profile.Tx, p placed) {
	if key := keyOf(tx, p.Group); p.Proof != nil && records.Has(tx, key) {
		placements.Put(tx, key.Then(uint64(p.Proof.Sequence)), p)
	}
}

// PlaceOf returns the address of a file on the group's present host, if its sender or an administrator has given one.
func (r Record) PlaceOf(tx *profile.Tx, sender protocol.AccountID, file protocol.Digest) (uri string, ok bool) {
	name := protocol.MustEncode(file)
	for _, p := range placements.Scan(tx, profile.Range{Prefix: keyOf(tx, r.ID), Reverse: true}) {
		var object Places
		if !p.Manages && p.From != sender || !bytes.Contains(p.Object, name) || protocol.Decode(p.Object, &object) != nil {
			continue
		}
		for _, place := range object.Files {
			if place.File == file && object.Relay == r.Host.ID {
				return uploadwire.URI(r.Host.Endpoint, r.Host.ID, place.Upload), true
			}
		}
	}
	return "", false
}

// PlaceProofs returns the proofs of the [Places] that were said from the sequence first up to end.
func PlaceProofs(tx *profile.Tx, id group.ID, first, end int64) (proofs []*group.Proof) {
	for _, p := range placements.Scan(tx, profile.Range{Prefix: keyOf(tx, id)}) {
		if first <= p.Proof.Sequence && p.Proof.Sequence < end {
			proofs = append(proofs, p.Proof)
		}
	}
	return proofs
}
