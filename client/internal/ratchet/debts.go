package ratchet

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// debt says that an account's devices are owed a word: an acknowledgement, a request or an offer.
type debt struct {
	Account protocol.AccountID
	Since   time.Time
	// Count rises with each new cause, so that one which comes while it is being paid is not lost.
	Count int
	// Unheard is set if the account may have written from devices that were never heard here.
	Unheard bool `json:",omitzero"`
}

const debts = profile.Table[debt]("ratchet_debts") // by blinded account

func (r *Ratchet) owe(tx *profile.Tx, account protocol.AccountID) {
	if r.owedIn != tx {
		r.owedIn, r.owed = tx, map[protocol.AccountID]bool{}
	}
	if r.owed[account] && debts.Has(tx, tx.Blind(string(account))) {
		return // one rise in a commit is enough
	}
	r.owed[account] = true
	d, ok := debts.Get(tx, tx.Blind(string(account)))
	if !ok {
		d = debt{Account: account, Since: r.self.Now()}
		tx.OnCommit(r.work.Fire)
	}
	d.Count++
	debts.Put(tx, tx.Blind(string(account)), d)
}

func peersOf(tx *profile.Tx, account protocol.AccountID) []peer {
	var list []peer
	for _, p := range peers.Scan(tx, profile.Range{Prefix: tx.Blind(string(account))}) {
		list = append(list, p)
	}
	return list
}

// settleInPassing drops a debt that a message to the account has paid in passing.
func (r *Ratchet) settleInPassing(tx *profile.Tx, account protocol.AccountID) {
	if d, ok := debts.Get(tx, tx.Blind(string(account))); !ok || d.Unheard {
		return
	}
	for _, p := range peersOf(tx, account) {
		if len(p.Missing)+len(p.Answered) > 0 || p.OfferDue {
			return
		}
	}
	debts.Delete(tx, tx.Blind(string(account)))
}

// askEverybody asks all devices for whatever they have sent since they were last heard, as some of it has expired.
func (r *Ratchet) askEverybody(tx *profile.Tx) {
	for _, p := range peers.Scan(tx, profile.Range{}) {
		p.miss(tx, protocol.MaxInteger)
		p.save(tx)
		r.owe(tx, p.Account)
	}
	for _, p := range contacts.All(tx) {
		if p.MayWrite() {
			r.askUnheard(tx, p.Account)
		}
	}
}

func (r *Ratchet) askUnheard(tx *profile.Tx, account protocol.AccountID) {
	r.owe(tx, account)
	d, _ := debts.Get(tx, tx.Blind(string(account)))
	d.Unheard = true
	debts.Put(tx, tx.Blind(string(account)), d)
}

// AskForAll asks an account's devices for whatever they have sent since they were last heard.
func (r *Ratchet) AskForAll(tx *profile.Tx, account protocol.AccountID) {
	for _, p := range peersOf(tx, account) {
		p.miss(tx, protocol.MaxInteger)
		p.save(tx)
	}
	r.askUnheard(tx, account)
}

// AskAgain asks an account for what is missing of it, which is not done while it is no contact.
func (r *Ratchet) AskAgain(tx *profile.Tx, account protocol.AccountID) {
	if slices.ContainsFunc(peersOf(tx, account), func(p peer) bool { return len(p.Missing) > 0 }) {
		r.owe(tx, account)
	}
}

// unheard reports whether every device of an account is to be asked for all that it has sent.
func unheard(tx *profile.Tx, account protocol.AccountID) bool {
	d, _ := debts.Get(tx, tx.Blind(string(account)))
	return d.Unheard
}

// payDebts writes to those who have been owed a word for longer than delay. next is when more is due.
func (r *Ratchet) payDebts(ctx context.Context, delay time.Duration) (next time.Duration, err error) {
	next = wake.Forever
	if err := r.posting.Take(ctx); err != nil {
		return next, err
	}
	defer r.posting.Release()
	var due []debt
	if err := r.self.Store.View(func(tx *profile.Tx) error {
		for _, d := range debts.Scan(tx, profile.Range{}) {
			if waited := r.self.Now().Sub(d.Since); waited >= delay || waited < 0 {
				due = append(due, d)
			} else {
				next = min(next, delay-waited)
			}
		}
		return nil
	}); err != nil {
		return next, err
	}
	var posts errgroup.Group
	posts.SetLimit(8)
	for _, d := range due {
		posts.Go(func() error { return r.pay(ctx, d) })
	}
	return next, posts.Wait()
}

func (r *Ratchet) pay(ctx context.Context, d debt) error {
	var welcome bool
	var offers []protocol.DeviceID
	err := r.self.Store.View(func(tx *profile.Tx) error {
		welcome = d.Account == r.self.Account || contacts.Get(tx, d.Account).MayWrite()
		for _, p := range peersOf(tx, d.Account) {
			if p.OfferDue {
				offers = append(offers, p.Device)
			}
		}
		return nil
	})
	if err == nil && welcome && len(offers) > 0 {
		err = r.sendOffer(ctx, d.Account, offers, false)
	}
	if err == nil && welcome { // those who are blocked or removed hear nothing
		err = r.courier.Post(ctx, d.Account, protocol.Doc(`{"$type":"`+typeAck+`"}`))
	}
	if err != nil && !session.Lasting(err) {
		return err
	}
	return r.self.Store.Update(func(tx *profile.Tx) error {
		key := tx.Blind(string(d.Account))
		if now, ok := debts.Get(tx, key); now.Count == d.Count && now.Since.Equal(d.Since) {
			debts.Delete(tx, key)
		} else if ok {
			now.Since, now.Unheard = r.self.Now(), now.Unheard && !d.Unheard
			debts.Put(tx, key, now)
			tx.OnCommit(r.work.Fire)
		}
		return nil
	})
}
