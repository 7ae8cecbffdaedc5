// Package pairing is the exchange by which a new device joins an account, through a relay that is
// trusted with nothing:
//
//	link    first → new   the first device's fresh key, and a secret
//	turn 0  new → first   the new device's fresh key, an X-Wing key, and a commitment to its device keys and a nonce
//	turn 1  first → new   the account's public key, an X-Wing ciphertext, and a nonce
//	turn 2  new → first   what it committed to, its name, and its half of a certificate
//	turn 3  first → new   the verdict
//
// Only the holders of the two fresh keys can read or write a turn. The link shows the new device
// that it speaks with the first. The short code shows the first that it speaks with the new one: it
// covers all keys and both nonces, and the commitment keeps either side from steering it. Where both
// devices have X-Wing, its secret goes into the code and into every key after turn 1.
package pairing

import (
	"context"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/crypto/keybox"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

const (
	label        = "godwit.link.v1"
	pollInterval = 200 * time.Millisecond
)

type commitment struct {
	Digest protocol.Digest `json:"commitment"`
}

// hello is turn 0.
type hello struct {
	commitment
	XWingKey protocol.Bytes `json:"xwing_key,omitzero"`
}

type challenge struct {
	Nonce           protocol.Key32     `json:"nonce"`
	AccountKey      protocol.PublicKey `json:"account_public_key"`
	XWingCiphertext protocol.Bytes     `json:"xwing_ciphertext,omitzero"`
}

// opening is what the new device commits to.
type opening struct {
	Nonce         protocol.Key32 `json:"nonce"`
	SigningKey    protocol.Key32 `json:"signing_public_key"`
	EncryptionKey protocol.Key32 `json:"encryption_public_key"`
}

func (o opening) bytes() []byte {
	return slices.Concat(o.Nonce[:], o.SigningKey[:], o.EncryptionKey[:])
}

func (o opening) commitment() commitment { return commitment{sha256.Sum256(o.bytes())} }

type application struct {
	opening
	Name        string       `json:"name"`
	Certificate protocol.Doc `json:"certificate"`
}

// Welcome is what an approved device starts from.
type Welcome struct {
	Name    string                       `json:"name"`
	Route   protocol.Route               `json:"route"`
	Devices protocol.DeviceState         `json:"device_state"`
	Names   map[protocol.DeviceID]string `json:"device_names"`
}

type verdict struct {
	Welcome *Welcome `json:"welcome,omitzero"`
	Refusal string   `json:"refusal,omitzero"`
}

var (
	// ErrEnded is the error of a link whose rendezvous is gone.
	ErrEnded = fault.New(fault.ExpiredLink, "this device link has expired, or was withdrawn").
			Try("make a new one on the first device")
	errUsed = fault.New(fault.BadLink, "this device link has been used already").
		Try("if that was not you, refuse it on the first device; then make a new one")
	errForged = fault.New(fault.BadLink, "something other than the two devices has interfered with this link").
			Try("make a new one on the first device")
)

// channel is one side's hold on a rendezvous.
type channel struct {
	connect func(context.Context) (*session.Conn, error)
	link    link.Device
	// postQuantum says that this side has X-Wing.
	postQuantum bool
	root        []byte
}

func (c *channel) meeting() devicewire.Meeting {
	return devicewire.Meeting{ID: sha256.Sum256(append([]byte(label+" rendezvous"), c.link.Secret[:]...))}
}

// agree derives the root of all keys, from this side's fresh key and the other's.
func (c *channel) agree(own *ecdh.PrivateKey, other, joiner []byte) error {
	shared, err := keybox.Agree(own, other)
	if err != nil {
		return errForged
	}
	c.root, err = hkdf.Extract(sha256.New, slices.Concat(shared, c.link.Key[:], joiner), c.link.Secret[:])
	return err
}

func (c *channel) derive(purpose string) protocol.Key32 {
	key, _ := hkdf.Expand(sha256.New, c.root, label+" "+purpose, keybox.KeySize) // fails only for other sizes
	return protocol.Key32(key)
}

// HistoryKey returns the key under which the history follows.
func (c *channel) HistoryKey() protocol.Key32 { return c.derive("history") }

func (c *channel) code(ch challenge, o opening) string {
	key := c.derive("code" + string(slices.Concat(ch.Nonce[:], ch.AccountKey[:], o.bytes())))
	n := binary.BigEndian.Uint64(key[:]) % 1_000_000
	return fmt.Sprintf("%03d %03d", n/1000, n%1000)
}

func seal[T any](c *channel, turn int, message T) []byte {
	key, nonce := c.derive("turn "+strconv.Itoa(turn)), protocol.Random(keybox.NonceSize)
	sealed, _ := keybox.Encrypt(key[:], nonce, protocol.MustEncode(message), nil) // likewise
	return append(nonce, sealed...)
}

func open[T any](c *channel, turn int, data []byte) (message T, _ error) {
	key := c.derive("turn " + strconv.Itoa(turn))
	if len(data) < keybox.NonceSize {
		return message, errForged
	}
	plain, err := keybox.Decrypt(key[:], data[:keybox.NonceSize], data[keybox.NonceSize:], nil)
	if err != nil || protocol.Decode(plain, &message) != nil {
		return message, errForged
	}
	return message, nil
}

// call rides out a lost connection, for as long as the rendezvous can last.
func call[R, P any](ctx context.Context, c *channel, method protocol.Method, params P) (result R, err error) {
	for failures, start := 0, time.Now(); ; failures++ {
		var conn *session.Conn
		conn, err = c.connect(ctx)
		if err == nil {
			result, err = session.Call[R](ctx, conn, method, params)
		}
		switch code := protocol.CodeOf(err); {
		case code == protocol.NotFound:
			return result, ErrEnded
		case code == protocol.StateConflict:
			return result, errUsed
		case err == nil || session.Lasting(err) || time.Since(start) > devicewire.LinkLife:
			return result, err
		}
		if !wake.Sleep(ctx, wake.Backoff(min(failures, 4)), nil) {
			return result, ctx.Err()
		}
	}
}

func (c *channel) put(ctx context.Context, turn int, data []byte) error {
	_, err := call[protocol.None](ctx, c, devicewire.LinkPut, devicewire.PutParams{GetParams: c.turn(turn), Data: data})
	return err
}

func (c *channel) turn(n int) devicewire.GetParams {
	return devicewire.GetParams{Meeting: c.meeting(), Turn: n}
}

// await waits for the other side's turn. A relay that never ends the rendezvous is not waited for.
func (c *channel) await(ctx context.Context, turn int) ([]byte, error) {
	for start := time.Now(); time.Since(start) < devicewire.LinkLife; {
		got, err := call[devicewire.Turn](ctx, c, devicewire.LinkGet, c.turn(turn))
		if err != nil || len(got.Data) > 0 {
			return got.Data, err
		}
		if !wake.Sleep(ctx, pollInterval, nil) {
			return nil, ctx.Err()
		}
	}
	return nil, ErrEnded
}

func receive[T any](ctx context.Context, c *channel, turn int) (message T, _ error) {
	data, err := c.await(ctx, turn)
	if err != nil {
		return message, err
	}
	return open[T](c, turn, data)
}

// Close ends the rendezvous, so that the other side stops waiting. It tries only briefly, as that
// ends by itself too.
func (c *channel) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_, _ = call[protocol.None](ctx, c, devicewire.LinkClose, c.meeting())
}
