package link

import (
	"encoding/binary"
	"net/netip"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// A relay's other endpoints end every link, each as a tag and its bytes. A tag that is not known
// ends the list.
const (
	tagText    = iota // as the first endpoint is written
	tagIPv4           // 4 bytes and the port
	tagIPv6           // 16 bytes and the port
	tagOnion          // the 35 bytes that the name spells, on port 443
	tagWelcome        // no endpoint: a [Welcome] follows

	onionSize = 35
	// othersRoom is how many bytes the other endpoints may take, so that any link fits a QR code.
	othersRoom = 84
)

// shorten writes https://HOST/meshline/v1, which nearly every endpoint is, as HOST alone.
func shorten(endpoint string) string {
	host, usual := strings.CutSuffix(strings.TrimPrefix(endpoint, "https://"), protocol.BasePath)
	if !usual || strings.Contains(host, "/") {
		return endpoint
	}
	return host
}

func lengthen(short string) string {
	if strings.Contains(short, "/") {
		return short
	}
	return "https://" + short + protocol.BasePath
}

// others writes the endpoints that there is room for. Only another tag may follow them.
func (w *writer) others(endpoints []string) {
	room := othersRoom
	for _, endpoint := range endpoints {
		if packed := pack(shorten(endpoint)); len(packed) <= room {
			w.fixed(packed)
			room -= len(packed)
		}
	}
}

func pack(short string) (w writer) {
	if at, err := netip.ParseAddrPort(short); err == nil && at.String() == short && at.Addr().Zone() == "" {
		w.number(tagIPv6)
		if at.Addr().Is4() {
			w[0] = tagIPv4
		}
		return binary.BigEndian.AppendUint16(append(w, at.Addr().AsSlice()...), at.Port())
	}
	if name, ok := strings.CutSuffix(short, ".onion"); ok {
		if raw, err := encoding.DecodeString(name); err == nil && len(raw) == onionSize {
			return append(writer{tagOnion}, raw...)
		}
	}
	w.number(tagText)
	w.bytes([]byte(short))
	return w
}

// others reads the endpoints at the end of a link into its relay, and returns the first fault of the whole link.
func (r *reader) others(relay *Relay) error {
	address := func(size int) string {
		ip, _ := netip.AddrFromSlice(r.fixed(size))
		return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(r.fixed(2))).String()
	}
	for r.err == nil && len(r.data) > 0 {
		var short string
		rest := r.data
		switch r.number() {
		case tagText:
			short = string(r.bytes())
		case tagIPv4:
			short = address(4)
		case tagIPv6:
			short = address(16)
		case tagOnion:
			short = encoding.EncodeToString(r.fixed(onionSize)) + ".onion"
		default:
			r.data = rest
			return r.err
		}
		relay.Others = append(relay.Others, lengthen(short))
		r.check(relay.Check())
	}
	return r.err
}
