package transfer

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"io"
	"strconv"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/snapshot"
	"github.com/godwit-im/godwit/client/internal/upload"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

const (
	label = "godwit.history.v1"
	// partSize is how many bytes of pages close a part, before compression.
	partSize = 2 << 20
	// maxPart and maxPage are the most that is taken of a part on the wire, and of one page.
	maxPart, maxPage = 16 << 20, 16 << 20
)

var errDamaged = fault.New(fault.BadRelay, "a part of the history was damaged on the relay").
	Try("remove this device, and link it again")

// series is the key of one transfer. Each part has a key and a label of its own from it, so a relay
// can neither read a part nor put it in another's place.
type series protocol.Key32

func (s series) derive(purpose string, part int) protocol.Key32 {
	key, _ := hkdf.Expand(sha256.New, s[:], label+" "+purpose+" "+strconv.Itoa(part), keybox.KeySize) // fails only for other sizes
	return protocol.Key32(key)
}

func (s series) label(part int) protocol.Key32 { return s.derive("label", part) }

// pack reads pages from a cursor until they have size bytes. The first messages end a part too, as
// the contacts before them are what the new device waits for.
func (t *Transfers) pack(s series, part int, at snapshot.Cursor, size int) (sealed []byte, next snapshot.Cursor, err error) {
	var packed bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // fails only for other levels
	for next = at; !next.Done && size > 0 && (at.Messages > 0 || next.Messages == 0); {
		var line []byte
		line, next, err = t.snapshots.Read(next)
		if err != nil {
			return nil, at, err
		}
		size -= len(line)
		_, _ = zip.Write(append(line, '\n')) // to memory
	}
	_ = zip.Close()
	key, nonce := s.derive("part", part), protocol.Random(keybox.NonceSize)
	sealed, err = keybox.Encrypt(key[:], nonce, packed.Bytes(), nil)
	return append(nonce, sealed...), next, err
}

// unpack calls each with a part's pages, which are valid only during the call.
func unpack(s series, part int, sealed []byte, each func(line []byte) error) error {
	if len(sealed) < keybox.NonceSize {
		return errDamaged
	}
	key := s.derive("part", part)
	packed, err := keybox.Decrypt(key[:], sealed[:keybox.NonceSize], sealed[keybox.NonceSize:], nil)
	var pages io.Reader
	if err == nil {
		pages, err = gzip.NewReader(bytes.NewReader(packed))
	}
	if err != nil {
		return errDamaged
	}
	lines := bufio.NewScanner(pages)
	for lines.Buffer(nil, maxPage); lines.Scan(); {
		if err := each(lines.Bytes()); err != nil {
			return err
		}
	}
	if lines.Err() != nil {
		return errDamaged
	}
	return nil
}

// find looks for a finished upload at the home relay, and at the former ones in case the account has
// moved since it was sent. conn is nil if it is at none that answers.
func (t *Transfers) find(ctx context.Context, label protocol.Key32) (conn *session.Conn, found upload.Lease, err error) {
	conn, err = t.HomeConn(ctx)
	if err != nil {
		return nil, found, err
	}
	found, err = upload.Find(ctx, conn, label)
	if protocol.CodeOf(err) != protocol.NotFound {
		return conn, found, err
	}
	for _, former := range t.State().Former {
		conn, err = t.Pool.Conn(ctx, former.Target)
		if err == nil {
			found, err = upload.Find(ctx, conn, label)
			if err == nil {
				return conn, found, nil
			}
		}
	}
	return nil, found, ctx.Err()
}
