package pairing

import (
	"context"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/xwing"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Joined is what a new device has once it is approved.
type Joined struct {
	account.Linked
	HistoryKey protocol.Key32
	Names      map[protocol.DeviceID]string
}

type joiner struct {
	channel
	dialer *session.Dialer
	conn   *session.Conn
}

// Join makes a device's keys, and asks with a link to be let in under a name, with features in its
// certificate. It calls show with the short code, and then waits for the verdict.
func Join(ctx context.Context, dialer *session.Dialer, l link.Device, name string, features []string, show func(code string)) (joined Joined, err error) {
	j := &joiner{dialer: dialer}
	j.link, j.connect, j.postQuantum = l, j.reconnect, slices.Contains(features, protocol.FeaturePostQuantum)
	if _, err := j.connect(ctx); err != nil {
		return joined, err
	}
	defer func() { j.conn.Close() }()
	if err := link.CheckExpiry(l.ExpiresAt, dialer.Now()); err != nil { // only now is the clock known to be right
		return joined, err
	}
	joined.Secrets = account.Secrets{
		Network: dialer.Network, SigningSeed: protocol.Key32(protocol.Random(32)), EncryptionKey: protocol.Key32(protocol.Random(32)),
	}
	device := joined.NewDevice()
	device.Features = features
	accountKey, err := j.apply(ctx, device, name, show)
	var v verdict
	if err == nil {
		v, err = receive[verdict](ctx, &j.channel, 3)
	}
	if err != nil {
		if !errors.Is(err, errUsed) { // then the rendezvous is another device's
			j.Close(ctx)
		}
		return joined, err
	}
	if v.Welcome == nil {
		return joined, fault.New(fault.Refused, "this device was not linked: %s", v.Refusal)
	}
	n, now, w := dialer.Network, dialer.Now(), v.Welcome
	joined.Account = n.Account(neo.PublicKey(accountKey).ScriptHash())
	_, listed := w.Devices.Current(n, now)[device.Identity(joined.Account).ID(n)]
	if !listed || w.Devices.Verify(n) != nil || w.Route.Account != joined.Account || w.Route.Verify(n, l.Relay.Key, now) != nil {
		return joined, fault.New(fault.Refused, "what the first device sent does not make this one a device of the account")
	}
	joined.Name, joined.Route, joined.Devices, joined.HistoryKey = w.Name, w.Route, w.Devices, j.HistoryKey()
	joined.Names = w.Names
	joined.Home = account.Home{Target: j.conn.Target(), Name: j.conn.Info.Name, Retention: j.conn.Info.Limits.MessageRetention}
	return joined, nil
}

func (j *joiner) reconnect(ctx context.Context) (*session.Conn, error) {
	if j.conn != nil && j.conn.Err() == nil {
		return j.conn, nil
	}
	conn, err := j.dialer.Connect(ctx, session.TargetOf(j.link.Relay.RelayHint))
	if err == nil {
		j.conn = conn
	}
	return conn, err
}

// apply takes the turns up to the verdict, and returns the account's key.
func (j *joiner) apply(ctx context.Context, device *protocol.Device, name string, show func(string)) (none protocol.PublicKey, _ error) {
	key, seed := newX25519(), xwing.Seed(newSecret())
	public, identity := key.PublicKey().Bytes(), device.Identity("")
	own := opening{protocol.Key32(protocol.Random(32)), identity.SigningKey, identity.EncryptionKey}
	var first hello
	if j.postQuantum {
		first.XWingKey = seed.Public()
		copy(own.Nonce[:], offered)
	}
	first.commitment = own.commitment()
	if err := j.agree(key, j.link.Key[:], public); err != nil {
		return none, err
	}
	if err := j.put(ctx, 0, append(public, seal(&j.channel, 0, first)...)); err != nil {
		return none, err
	}
	ch, err := receive[challenge](ctx, &j.channel, 1)
	if err == nil && j.postQuantum && ch.XWingCiphertext != nil {
		err = j.decapsulate(seed, ch.XWingCiphertext)
	}
	if err != nil {
		return none, err
	}
	certificate := account.Apply(j.dialer.Network, ch.AccountKey, device, j.dialer.Now())
	if err := j.put(ctx, 2, seal(&j.channel, 2, application{own, name, certificate})); err != nil {
		return none, err
	}
	show(j.code(ch, own))
	return ch.AccountKey, nil
}
