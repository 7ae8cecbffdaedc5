package pairing

import (
	"context"
	"sync"
	"testing"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Overhear returns a function that lists the private keys of every linking since. The test must not be parallel.
func Overhear(t *testing.T) func() []protocol.Key32 {
	var mu sync.Mutex
	var secrets []protocol.Key32
	fresh := newSecret
	t.Cleanup(func() { newSecret = fresh })
	newSecret = func() protocol.Key32 {
		mu.Lock()
		defer mu.Unlock()
		secrets = append(secrets, fresh())
		return secrets[len(secrets)-1]
	}
	return func() []protocol.Key32 {
		mu.Lock()
		defer mu.Unlock()
		return secrets
	}
}

// Offered is how the nonce of a device that sends an X-Wing key starts.
const Offered = offered

// ApplyWithoutKey takes a new device's turns with no X-Wing key, and with a nonce that starts as given.
func ApplyWithoutKey(ctx context.Context, dialer *session.Dialer, l link.Device, nonce string) error {
	j := &joiner{dialer: dialer}
	j.link, j.connect = l, j.reconnect
	device, key := protocol.NewDevice(newSecret(), newSecret()), newX25519()
	public, identity := key.PublicKey().Bytes(), device.Identity("")
	own := opening{SigningKey: identity.SigningKey, EncryptionKey: identity.EncryptionKey}
	copy(own.Nonce[:], nonce)
	if err := j.agree(key, l.Key[:], public); err != nil {
		return err
	}
	if err := j.put(ctx, 0, append(public, seal(&j.channel, 0, own.commitment())...)); err != nil {
		return err
	}
	defer j.conn.Close()
	ch, err := receive[challenge](ctx, &j.channel, 1)
	if err != nil {
		return err
	}
	return j.put(ctx, 2, seal(&j.channel, 2, application{own, "laptop", account.Apply(dialer.Network, ch.AccountKey, device, dialer.Now())}))
}
