package upkeep

import (
	"context"
	"time"
)

// rekeyPerSync is how long a sync goes on re-encrypting, for a profile that only commands open.
const rekeyPerSync = 3 * time.Second

// Rekey returns when nothing is under an old data key.
func (u *Upkeep) Rekey(ctx context.Context) error {
	if !u.Store.Retiring() {
		return nil
	}
	defer u.Committed.Fire() // neither its end nor its failure is a commit
	return u.Store.Rekey(ctx)
}

// RekeyAWhile is [Upkeep.Rekey] for a few seconds.
func (u *Upkeep) RekeyAWhile(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, rekeyPerSync)
	defer cancel()
	_ = u.Rekey(ctx) // the status has the failure
}
