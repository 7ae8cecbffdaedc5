package mdns

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/crypto/chacha20poly1305"
)

const (
	nonceSize = 16
	macSize   = 16
	// slotSeconds is the length of a time slot. A query is good for slack slots before and after its own.
	slotSeconds = 300
	slack       = 2
	domain      = ".local."
	// maxPacket is more than any query or answer takes.
	maxPacket = 512
)

var encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

type nonce [nonceSize]byte

func slotAt(t time.Time) int64 { return t.Unix() / slotSeconds }

// keys makes and reads the packets about one relay.
type keys struct {
	query  []byte
	answer cipher.AEAD
}

func newKeys(relayID string) keys {
	derive := func(label string) []byte {
		h := hmac.New(sha256.New, []byte(relayID))
		h.Write([]byte(label))
		return h.Sum(nil)
	}
	answer, err := chacha20poly1305.NewX(derive("godwit.mdns.v1 answer"))
	if err != nil {
		panic(err) // the key has the right size
	}
	return keys{derive("godwit.mdns.v1 query"), answer}
}

func (k keys) mac(n nonce, slot int64, asker netip.Addr) []byte {
	address := asker.As16()
	h := hmac.New(sha256.New, k.query)
	h.Write(n[:])
	h.Write(binary.BigEndian.AppendUint64(nil, uint64(slot)))
	h.Write(address[:])
	return h.Sum(nil)[:macSize]
}

// newQuery returns a query to be sent from the address asker.
func (k keys) newQuery(asker netip.Addr, now time.Time) ([]byte, nonce, error) {
	var n nonce
	rand.Read(n[:])
	name := encoding.EncodeToString(append(n[:], k.mac(n, slotAt(now), asker)...)) + domain
	msg := dns.Msg{
		MsgHdr:   dns.MsgHdr{Id: dns.Id()},
		Question: []dns.Question{{Name: name, Qtype: dns.TypeTXT, Qclass: dns.ClassINET}},
	}
	packet, err := msg.Pack()
	return packet, n, err
}

// A query is one that verified.
type query struct {
	msg   *dns.Msg
	nonce nonce
	slot  int64
}

func (k keys) readQuery(packet []byte, asker netip.Addr, now time.Time) (query, bool) {
	msg, n, mac, ok := unpack(packet)
	if !ok || msg.Response {
		return query{}, false
	}
	for slot := slotAt(now) - slack; slot <= slotAt(now)+slack; slot++ {
		if hmac.Equal(mac, k.mac(n, slot, asker)) {
			return query{msg, n, slot}, true
		}
	}
	return query{}, false
}

func (k keys) newAnswer(q query, port uint16) ([]byte, error) {
	sealed := make([]byte, k.answer.NonceSize())
	rand.Read(sealed)
	sealed = k.answer.Seal(sealed, sealed, binary.BigEndian.AppendUint16(nil, port), q.nonce[:])
	msg := dns.Msg{
		MsgHdr:   dns.MsgHdr{Id: q.msg.Id, Response: true, Authoritative: true},
		Compress: true,
		Question: q.msg.Question,
		Answer: []dns.RR{&dns.TXT{
			Hdr: dns.RR_Header{Name: q.msg.Question[0].Name, Rrtype: dns.TypeTXT, Class: dns.ClassINET, Ttl: 1},
			Txt: []string{encoding.EncodeToString(sealed)},
		}},
	}
	return msg.Pack()
}

// readAnswer returns the port in an answer, and the nonce of the query that it is for.
func (k keys) readAnswer(packet []byte) (uint16, nonce, bool) {
	msg, n, _, ok := unpack(packet)
	if !ok || !msg.Response || len(msg.Answer) != 1 {
		return 0, n, false
	}
	txt, ok := msg.Answer[0].(*dns.TXT)
	if !ok || len(txt.Txt) != 1 {
		return 0, n, false
	}
	size := k.answer.NonceSize()
	sealed, err := encoding.DecodeString(txt.Txt[0])
	if err != nil || len(sealed) != size+2+k.answer.Overhead() {
		return 0, n, false
	}
	plain, err := k.answer.Open(nil, sealed[:size], sealed[size:], n[:])
	if err != nil {
		return 0, n, false
	}
	port := binary.BigEndian.Uint16(plain)
	return port, n, port != 0
}

// unpack parses a query or an answer, and splits the name in its question.
func unpack(packet []byte) (msg *dns.Msg, n nonce, mac []byte, ok bool) {
	msg = new(dns.Msg)
	if msg.Unpack(packet) != nil || msg.Opcode != dns.OpcodeQuery || len(msg.Question) != 1 || msg.Question[0].Qtype != dns.TypeTXT {
		return nil, n, nil, false
	}
	label, local := strings.CutSuffix(strings.ToLower(msg.Question[0].Name), domain)
	token, err := encoding.DecodeString(label)
	if !local || err != nil || len(token) != nonceSize+macSize {
		return nil, n, nil, false
	}
	return msg, nonce(token[:nonceSize]), token[nonceSize:], true
}
