package ratchet

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	olmcrypto "maunium.net/go/mautrix/crypto/goolm/crypto"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/inbox"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// ackDelay lets a reply carry the acknowledgement, and a message that was overtaken arrive.
	ackDelay = 2 * time.Second
	// shredInterval is how long a spent key may outlast its use while Godwit runs.
	shredInterval = 5 * time.Minute
)

// Courier is what the ratchet needs from whoever makes and sends envelopes.
type Courier interface {
	// Post sends an object to an account now, past the outbox.
	Post(ctx context.Context, to protocol.AccountID, content protocol.Doc) error
	// Recall returns the object for a chat message as it now is, or nil if it has been deleted.
	Recall(tx *profile.Tx, id string) protocol.Doc
	// Fill returns what is sent for an object, which is the object itself unless it is a placeholder for secrets.
	Fill(tx *profile.Tx, content protocol.Doc, postQuantum bool) protocol.Doc
	// RecallContacts brings back those that the home relay keeps a sealed list of.
	RecallContacts(ctx context.Context) error
	// Remind tells an account again what it may have forgotten or missed, but for messages.
	Remind(tx *profile.Tx, account protocol.AccountID)
}

// Ratchet is the ratchet of one device.
type Ratchet struct {
	self     *account.Self
	outbox   *outbox.Outbox
	inbox    *inbox.Inbox
	courier  Courier
	log      *slog.Logger
	identity olmcrypto.Curve25519KeyPair

	work    wake.Signal
	posting wake.Turn

	// owed holds the accounts whose debts have risen in one transaction. The store's one writer guards both.
	owedIn *profile.Tx
	owed   map[protocol.AccountID]bool

	mu sync.Mutex
	// lookedAt holds each contact's devices as they were when its orphans were last looked for.
	lookedAt map[protocol.AccountID][]protocol.DeviceID
	// keyless holds, by device, when its relay was last found to have no X-Wing key.
	keyless sync.Map

	stocking wake.Turn
	stocked  stockCheck
	restock  atomic.Bool
}

// New returns the ratchet, and registers it with the inbox. It is used if the device's certificate says so.
func New(self *account.Self, out *outbox.Outbox, in *inbox.Inbox, courier Courier, log *slog.Logger) *Ratchet {
	key := self.Device.EncryptionKey()
	r := &Ratchet{self: self, outbox: out, inbox: in, courier: courier, log: log, identity: keyPair(key.Bytes(), key.PublicKey().Bytes())}
	r.lookedAt = map[protocol.AccountID][]protocol.DeviceID{}
	in.Wrapper(TypeMessage, r.prepare)
	in.Handle(typeOffer, r.onOffer)
	in.OnGap(r.askEverybody)
	in.OnSender(r.onSender)
	in.OnSender(r.noteSender)
	in.OnSender(r.takeGivenKey)
	self.OnDevices(func(tx *profile.Tx, _ account.DeviceChange) { tx.OnCommit(r.work.Fire) }) // this one may now declare more
	return r
}

func (r *Ratchet) enabled() bool { return r.self.State().Certificate.HasRatchet() }

// Run keeps the relay stocked with key packages, sends acknowledgements, and destroys spent keys.
func (r *Ratchet) Run(ctx context.Context) {
	var shredAt, tidyAt time.Time
	for failures := 0; ctx.Err() == nil; {
		work, connections := r.work.C(), r.self.Pool.Changed.C()
		if time.Until(tidyAt) <= 0 {
			r.warn("forgetting old ratchet state failed", r.self.Store.Update(r.tidy))
			r.restock.Store(true)
			tidyAt = time.Now().Add(time.Hour)
		}
		if time.Until(shredAt) <= 0 {
			r.warn("destroying spent keys failed", r.self.Store.Shred())
			shredAt = time.Now().Add(shredInterval)
		}
		wait := time.Until(shredAt)
		if r.self.Pool.State(r.self.State().Home.ID).Conn != nil {
			next, err := r.settle(ctx, ackDelay)
			failures++
			if err == nil {
				failures = 0
			} else {
				next = max(ackDelay, wake.Backoff(failures))
			}
			wait = min(wait, next)
		}
		select {
		case <-work:
		case <-connections:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func (r *Ratchet) warn(what string, err error) {
	if err != nil {
		r.log.Warn(what, "error", err)
	}
}

// Sync does at once what Run would do soon. What cannot be done now stays due.
func (r *Ratchet) Sync(ctx context.Context) {
	_, err := r.settle(ctx, 0)
	r.warn("the ratchet's housekeeping is not done", err)
}

// settle checks the packages, and writes to those who have been owed a word for longer than delay.
// next is when more is due.
func (r *Ratchet) settle(ctx context.Context, delay time.Duration) (next time.Duration, err error) {
	if !r.enabled() {
		return wake.Forever, nil
	}
	stockErr := r.PublishKeyPackages(ctx)
	next, err = r.payDebts(ctx, delay)
	return next, protocol.First(stockErr, err)
}

// tidy forgets what is past its time.
func (r *Ratchet) tidy(tx *profile.Tx) error {
	now := r.self.Now()
	for _, p := range peers.Scan(tx, profile.Range{}) {
		if p.retire(now) {
			p.save(tx)
		}
		for key, k := range keptMessages.Scan(tx, profile.Range{Prefix: tx.Blind(string(p.Device))}) {
			if !k.tooOld(now) {
				break
			}
			keptMessages.Delete(tx, key)
		}
	}
	for key, s := range packageSecrets.Scan(tx, profile.Range{}) {
		if s.spent(now) {
			packageSecrets.Delete(tx, key)
		}
	}
	tidyKEMKeys(tx, now)
	return nil
}

// StartOver has new key packages published, after sessions and keys were dropped as unreadable.
// Contacts start new sessions once they find that theirs are not read.
func (r *Ratchet) StartOver() {
	r.restock.Store(true)
	r.work.Fire()
}
