package kv

import (
	"fmt"
	"time"
)

// Loss says that commits are missing, because the journal that had them is. The store is sound as it
// was at some earlier time.
type Loss struct {
	Journal string
	// Gone is set if there is no such file. Otherwise it is cut off, or another store's.
	Gone bool
	// Since is the time up to which nothing is missing.
	Since time.Time
}

func (l *Loss) Error() string {
	since := l.Since.Format("2006-01-02 15:04:05 MST")
	if l.Gone {
		return fmt.Sprintf("its journal %s is missing, and with it what was stored after %s", l.Journal, since)
	}
	return fmt.Sprintf("its journal %s is cut off or another copy's, so what was stored after %s may be missing", l.Journal, since)
}

// Loss returns what [Options.AcceptLoss] has let pass, or nil. The next commit or flush makes it final.
func (db *DB) Loss() *Loss { return db.loss }
