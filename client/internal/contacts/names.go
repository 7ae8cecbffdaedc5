package contacts

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/storage/profile"
)

// LearnNames fetches the profiles of people whose request or invite came without a name, as those
// of other Meshline clients do. It runs until ctx ends.
func (rs *Resolver) LearnNames(ctx context.Context) {
	for ctx.Err() == nil {
		more := rs.book.nameless.C()
		list, _ := profile.Read(rs.self.Store, All) // names can wait until the store works again
		for _, p := range list {
			if p.Relation != Stranger && p.FirstName == "" && p.Via.Claimed == 0 {
				rs.learnName(ctx, p)
			}
		}
		wake.Sleep(ctx, wake.Forever, more)
	}
}

func (rs *Resolver) learnName(ctx context.Context, p Person) {
	ctx, cancel := context.WithTimeout(ctx, quickLookup)
	defer cancel()
	if found, err := rs.self.Profile(ctx, p.Account); err == nil && found.Nickname != "" {
		_ = rs.edit(p.Account, func(tx *profile.Tx, p Person, _ *credentials) error { // or it is asked for again
			p.sawName(found.Nickname)
			rs.book.save(tx, p)
			return nil
		})
	}
}
