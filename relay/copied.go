package relay

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/internal/embedding"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
)

// skipAheadIfCopied treats a folder that its client has marked as a copy like a restored backup: it
// may be an old one, and others have then seen sequences and epochs that it has not.
func (r *Relay) skipAheadIfCopied() error {
	mark := filepath.Join(r.cfg.DataDir, embedding.CopiedMark)
	if _, err := os.Stat(mark); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	ctx, now := context.Background(), r.cfg.Hooks.Now()
	if err := errors.Join(skipAhead(ctx, r.env.Store, now), channelhost.AdvanceTimelines(ctx, r.env.Store, now.UnixMicro())); err != nil {
		return err
	}
	return os.Remove(mark)
}
