//go:build linux

package rows

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"path/filepath"
	"runtime"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/protocol"
)

// envelopeSize is about that of a short message, sealed.
const envelopeSize = 1 << 10

// primitives are the public-key operations of a message, straight from the standard library.
type primitives struct {
	signer             ed25519.PrivateKey
	agreer             *ecdh.PrivateKey
	message, signature []byte
}

func newPrimitives() (p primitives, err error) {
	p.signer, p.message = ed25519.NewKeyFromSeed(protocol.Random(32)), protocol.Random(envelopeSize)
	p.signature = ed25519.Sign(p.signer, p.message)
	p.agreer, err = ecdh.X25519().GenerateKey(nil)
	return p, err
}

// seal is a sender's part: a fresh key, an agreement and a signature.
func (p primitives) seal() error {
	fresh, err := ecdh.X25519().GenerateKey(nil)
	if err == nil {
		_, err = fresh.ECDH(p.agreer.PublicKey())
	}
	ed25519.Sign(p.signer, p.message)
	return err
}

// verify is a relay's part.
func (p primitives) verify() error {
	return protocol.Require(ed25519.Verify(p.signer.Public().(ed25519.PublicKey), p.message, p.signature), "the signature is not valid")
}

// open is a recipient's part: a signature check and an agreement.
func (p primitives) open() error {
	_, err := p.agreer.ECDH(p.agreer.PublicKey())
	return errors.Join(err, p.verify())
}

// openAll returns the milliseconds that opening count messages takes on all cores.
func (p primitives) openAll(count int) (float64, error) {
	var group errgroup.Group
	start, cores := time.Now(), runtime.GOMAXPROCS(0)
	for core := range cores {
		group.Go(func() (err error) {
			for i := core; i < count && err == nil; i += cores {
				err = p.open()
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(start).Seconds() * 1000, err
}

// timed makes a try of do.
func timed(do func() error) func(int) (time.Duration, error) {
	return func(int) (time.Duration, error) {
		start := time.Now()
		err := do()
		return time.Since(start), err
	}
}

// commitTime returns the median milliseconds of a durable bbolt commit of one record, in dir.
func commitTime(dir string, count int) (float64, error) {
	db, err := bbolt.Open(filepath.Join(dir, "floor.db"), 0o600, nil)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	value := protocol.Random(envelopeSize)
	return medianOf(count, timed(func() error {
		return db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("records"))
			if err != nil {
				return err
			}
			return bucket.Put(binary.BigEndian.AppendUint64(nil, uint64(tx.ID())), value)
		})
	}))
}

// roundTripTime returns the median milliseconds that a message takes over loopback TCP and back.
func roundTripTime(count int) (float64, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer l.Close()
	go func() {
		if far, err := l.Accept(); err == nil {
			defer far.Close()
			_, _ = io.Copy(far, far) // the near end sees any failure
		}
	}()
	near, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return 0, err
	}
	defer near.Close()
	message := make([]byte, envelopeSize)
	return medianOf(count, timed(func() error {
		_, err := near.Write(message)
		if err == nil {
			_, err = io.ReadFull(near, message)
		}
		return err
	}))
}
