package engine

import (
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
)

// rekeyPerSync is how long a sync goes on re-encrypting, for a profile that only commands open.
const rekeyPerSync = 3 * time.Second

// StartRekeying has the profile re-encrypted, online or not, whenever its data key has been replaced.
func (e *Engine) StartRekeying() {
	e.upkeep(func(ctx context.Context) (time.Duration, error) { return wake.Forever, e.Rekey(ctx) })
}

// Rekey returns when nothing is under an old data key.
func (e *Engine) Rekey(ctx context.Context) error {
	if !e.Store.Retiring() {
		return nil
	}
	defer e.Committed.Fire() // neither its end nor its failure is a commit
	return e.Store.Rekey(ctx)
}

func (e *Engine) rekeyAWhile(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, rekeyPerSync)
	defer cancel()
	_ = e.Rekey(ctx) // the status has the failure
}
