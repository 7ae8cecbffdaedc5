// Package link reads and writes godwit:// links, and the invite files of the official Meshline client.
//
// A link is "godwit://<kind>/" and then, in base32: a version byte, the length of the fields as a
// varint, the fields, and four bytes of checksum. The fields start with the network and a relay,
// and end with that relay's other addresses.
// As a link knows its own length, it is found inside a sentence and across wrapped lines.
package link

import (
	"bytes"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// Kind says what a link is for.
type Kind string

// The kinds of link.
const (
	KindInvite  Kind = "invite"
	KindRelay   Kind = "relay"
	KindGroup   Kind = "group"
	KindChannel Kind = "channel"
	KindDevice  Kind = "device"
)

// Describe names the kind to a person, with its article.
func (k Kind) Describe() string {
	switch k {
	case KindInvite:
		return "a contact invite"
	case KindGroup:
		return "a group invite"
	}
	return "a " + string(k) + " link"
}

const (
	version = 1
	// MaxText is the most text in which a link is looked for.
	MaxText = 64 << 10
)

// Why text could not be read as a link.
var (
	ErrNoLink      = errors.New("there is no godwit:// link in this text")
	ErrDamaged     = errors.New("this link is cut off or mistyped")
	ErrDamagedFile = errors.New("this invite file is cut off or damaged")
	ErrNewer       = errors.New("this link was made by a newer Godwit")
	ErrTooLong     = fmt.Errorf("this text is over %d KiB, too long to be a link", MaxText>>10)
)

// KindError is the refusal of a link that is for something else.
type KindError struct{ Got, Want Kind }

func (e *KindError) Error() string {
	return fmt.Sprintf("this is %s, not %s", e.Got.Describe(), e.Want.Describe())
}

// NetworkError is the refusal of a link from another network.
type NetworkError struct{ Got, Want protocol.Network }

func (e *NetworkError) Error() string {
	return fmt.Sprintf("this link is for %s, and you are on %s", e.Got.Name(), e.Want.Name())
}

// ExpiredError is the refusal of a link whose time has passed.
type ExpiredError struct{ At time.Time }

func (e *ExpiredError) Error() string {
	return "this link expired on " + e.At.Local().Format("2 Jan 2006 at 15:04")
}

// CheckExpiry returns an [*ExpiredError] if expiresAt, in Unix seconds, has come.
func CheckExpiry(expiresAt int64, now time.Time) error {
	if now.Unix() >= expiresAt {
		return &ExpiredError{time.Unix(expiresAt, 0)}
	}
	return nil
}

var (
	encoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	start    = regexp.MustCompile(`godwit:/*(invite|relay|group|channel|device)/`)
	markup   = regexp.MustCompile(`(?i)<w?br\s*/?>|&(gt|nbsp|shy|#\d+);|%0[ad]|%20|=\r?\n`)
)

func format(kind Kind, fields []byte) string {
	data := append(binary.AppendUvarint([]byte{version}, uint64(len(fields))), fields...)
	return "godwit://" + string(kind) + "/" + encoding.EncodeToString(append(data, checksum(kind, data)...))
}

func checksum(kind Kind, data []byte) []byte {
	sum := sha256.Sum256(append([]byte(kind), data...))
	return sum[:4]
}

// squeeze drops all that mail, chat and web pages put into a link: white space, quoting marks,
// soft hyphens, markup and capitals.
func squeeze(text string) string {
	text = strings.NewReplacer("%3A", ":", "%3a", ":", "%2F", "/", "%2f", "/").Replace(markup.ReplaceAllString(text, ""))
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == ':' || r == '/' {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// find returns the kind and fields of the first whole link in text.
func find(text string) (Kind, []byte, error) {
	if len(text) > MaxText {
		return "", nil, ErrTooLong
	}
	err := ErrNoLink
	if strings.Contains(text, `"meshline.`) {
		err = ErrDamagedFile
	}
	text = squeeze(text)
	if strings.Contains(text, "godwit:/") {
		err = ErrDamaged
	}
	for _, match := range start.FindAllStringSubmatchIndex(text, 16) {
		kind := Kind(text[match[2]:match[3]])
		var fields []byte
		fields, err = unpack(kind, text[match[1]:])
		if err == nil {
			return kind, fields, nil
		}
	}
	return "", nil, err
}

func unpack(kind Kind, text string) ([]byte, error) {
	if len(text) < 8 {
		return nil, ErrDamaged
	}
	head, err := encoding.DecodeString(text[:8])
	if err != nil {
		return nil, ErrDamaged
	}
	length, width := binary.Uvarint(head[1:])
	size := 1 + width + int(length) + 4
	if width <= 0 || encoding.EncodedLen(size) > len(text) {
		return nil, ErrDamaged
	}
	data, err := encoding.DecodeString(text[:encoding.EncodedLen(size)])
	if err != nil || !bytes.Equal(data[size-4:], checksum(kind, data[:size-4])) {
		return nil, ErrDamaged
	}
	if data[0] != version {
		return nil, ErrNewer
	}
	return data[1+width : size-4], nil
}

// KindOf says what the link or invite file in text is for.
func KindOf(text string) (Kind, error) {
	if kind, _ := findFile(text); kind != "" {
		return kind, nil
	}
	kind, _, err := find(text)
	return kind, err
}

// findFile recognises an invite file, and returns its canonical JSON.
func findFile(text string) (Kind, protocol.Doc) {
	first, last := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if len(text) > MaxText || first < 0 || last < first {
		return "", nil
	}
	doc, _ := protocol.Canonical([]byte(text[first : last+1]))
	if typ, _ := doc.Type(); typ == protocol.TypeInvite {
		return KindInvite, doc
	}
	if doc.Get("relayId") != nil && doc.Get("document") != nil {
		return KindGroup, doc
	}
	return "", nil
}

// open finds a link of one kind and reads the fields that every link starts with.
// If network is not empty, a link for another network is refused.
func open(text string, want Kind, network protocol.Network) (Relay, *reader, error) {
	if kind, _ := findFile(text); kind != "" && kind != want {
		return Relay{}, nil, &KindError{kind, want}
	}
	kind, fields, err := find(text)
	if err != nil {
		return Relay{}, nil, err
	}
	if kind != want {
		return Relay{}, nil, &KindError{kind, want}
	}
	r := &reader{data: fields}
	relay := r.relay()
	if r.err == nil && network != "" && relay.Network != network {
		return Relay{}, nil, &NetworkError{relay.Network, network}
	}
	return relay, r, r.err
}
