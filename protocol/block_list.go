package protocol

import (
	"crypto/hmac"
	"crypto/sha256"
	"slices"
)

// CapBlockList announces [BlockListPut], by which a home relay drops what blocked accounts send.
const CapBlockList = "godwit.blocks.v1"

// BlockListPut replaces what the calling device has said about blocks. It needs the device session
// of a home account. [BlockList] → [BlockListResult].
var BlockListPut = Method{"godwit.blocks.put", "POST"}

// MaxBlocks bounds a list, lifted blocks included.
const MaxBlocks = 4096

// BlockTag stands for a sender in one account's list on one relay, and matches nothing elsewhere.
func BlockTag(relay RelayID, owner, sender AccountID) Digest {
	mac := hmac.New(sha256.New, []byte(CapBlockList+"\x00"+string(relay)+"\x00"+string(owner)))
	mac.Write([]byte(sender))
	return Digest(mac.Sum(nil))
}

// Block is the latest that a device knows about one sender.
type Block struct {
	Tag Digest `json:"tag"`
	// Stamp is when the user decided it, in milliseconds, or 0 if that is not known.
	Stamp  int64 `json:"stamp"`
	Lifted bool  `json:"lifted,omitzero"`
}

// BlockList is all that a device knows.
type BlockList struct {
	Blocks []Block `json:"blocks,omitzero"`
}

// Check implements [Checker].
func (l BlockList) Check() error {
	return First(
		Require(len(l.Blocks) <= MaxBlocks, "the list is too long"),
		Require(!slices.ContainsFunc(l.Blocks, func(b Block) bool { return b.Stamp < 0 }), "a stamp is negative"),
	)
}

// BlockListResult names the lifted blocks under which something was dropped after their stamps.
type BlockListResult struct {
	Late []LateDrop `json:"late,omitzero"`
}

// LateDrop says when a sender's message was last dropped, in milliseconds.
type LateDrop struct {
	Tag       Digest `json:"tag"`
	DroppedAt int64  `json:"dropped_at"`
}
