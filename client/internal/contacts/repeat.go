package contacts

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

// The bounds of the pause before an acceptance is repeated.
const (
	firstRepeat   = time.Minute
	slowestRepeat = 3 * 24 * time.Hour
)

// repeatAt returns when an unconfirmed acceptance is next sent. The pause doubles, but never
// outlasts what the home relay keeps, which is the best guess at what theirs does.
func (p Person) repeatAt(retention time.Duration) time.Time {
	pause := min(max(time.Duration(p.RepeatedAt-p.AcceptedAt)*time.Second, firstRepeat), slowestRepeat)
	if retention > 0 {
		pause = min(pause, retention)
	}
	return time.Unix(p.RepeatedAt, 0).Add(pause)
}

// repeatAcceptances runs until ctx ends.
func (b *Book) repeatAcceptances(ctx context.Context) {
	for ctx.Err() == nil {
		more := b.accepted.C()
		wait, err := b.repeatDue()
		if err != nil {
			wait = wake.MaxBackoff
		}
		wake.Sleep(ctx, wait, more)
	}
}

// repeatDue queues the acceptances that are due, and returns how long it is until the next.
func (b *Book) repeatDue() (wait time.Duration, err error) {
	list, err := profile.Read(b.self.Store, All)
	now, retention := b.self.Now(), time.Duration(b.self.State().Home.Retention)*time.Second
	wait = wake.Forever
	for _, p := range list {
		if err != nil || p.Blocked || !p.Unconfirmed && !p.Reconnect {
			continue
		}
		if left := p.repeatAt(retention).Sub(now); left > 0 && left <= slowestRepeat {
			wait = min(wait, left, time.Hour) // timers stand still while a computer sleeps
			continue
		}
		err = b.self.Store.Update(func(tx *profile.Tx) error {
			p, ev := Get(tx, p.Account), event{kind: repeatDue}
			if p.Reconnect {
				p.Reconnect, ev.kind = false, theyAsk
			}
			p.RepeatedAt = now.Unix()
			if p.Relation == Active {
				b.step(tx, p, ev)
			}
			return nil
		})
	}
	return wait, err
}
