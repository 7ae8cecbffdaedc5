package link

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godwit-im/godwit/protocol"
)

// knownNetworks are written as their index plus one; any other as a zero and its text.
var knownNetworks = []protocol.Network{protocol.OpenNetwork, protocol.PublicNetwork}

// writer packs a link's fields.
type writer []byte

func (w *writer) fixed(b []byte) { *w = append(*w, b...) }
func (w *writer) number(n int64) { *w = binary.AppendUvarint(*w, uint64(n)) }

func (w *writer) bytes(b []byte) {
	w.number(int64(len(b)))
	w.fixed(b)
}

// id writes the 16 bytes of an ID such as "dev_…".
func (w *writer) id(id string) {
	_, text, _ := strings.Cut(id, "_")
	b, _ := protocol.ParseBytes(text) // IDs are validated when they are read or made
	w.fixed(b)
}

// name writes at most 48 bytes of a display name, so that the link fits a QR code.
func (w *writer) name(name string) {
	for len(name) > 48 {
		_, size := utf8.DecodeLastRuneInString(name)
		name = name[:len(name)-size]
	}
	w.bytes([]byte(name))
}

func (w *writer) relay(r Relay) {
	known := int64(slices.Index(knownNetworks, r.Network) + 1)
	w.number(known)
	if known == 0 {
		w.bytes([]byte(r.Network))
	}
	w.fixed(r.Key[:])
	w.bytes([]byte(shorten(r.Endpoint)))
	w.bytes(r.Token)
}

// reader unpacks what a writer packed. After a fault it returns zeros, and err says so.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fixed(n int) []byte {
	if n > len(r.data) {
		r.err = ErrDamaged
		return make([]byte, n)
	}
	b := r.data[:n:n]
	r.data = r.data[n:]
	return b
}

func (r *reader) number() int64 {
	n, width := binary.Uvarint(r.data)
	if width <= 0 || n > protocol.MaxInteger {
		r.err = ErrDamaged
		return 0
	}
	r.data = r.data[width:]
	return int64(n)
}

func (r *reader) bytes() []byte {
	if n := r.number(); n > 0 {
		return r.fixed(int(min(n, MaxText)))
	}
	return nil
}

func (r *reader) id(prefix string) string { return prefix + protocol.Bytes(r.fixed(16)).String() }

func (r *reader) name() string {
	if name := string(r.bytes()); utf8.ValidString(name) && protocol.CheckText("name", name, protocol.MaxNameSize) == nil {
		return name
	}
	return ""
}

// check records that a field was read but is not valid.
func (r *reader) check(err error) {
	if err != nil {
		r.err = ErrDamaged
	}
}

func (r *reader) relay() Relay {
	var relay Relay
	switch known := r.number(); {
	case known == 0:
		r.check(relay.Network.UnmarshalText(r.bytes()))
	case known <= int64(len(knownNetworks)):
		relay.Network = knownNetworks[known-1]
	default:
		r.err = ErrNewer
		return relay
	}
	relay.Key = protocol.PublicKey(r.fixed(len(relay.Key)))
	relay.Endpoint = lengthen(string(r.bytes()))
	r.check(relay.Check())
	relay.Token = r.bytes()
	return relay
}
