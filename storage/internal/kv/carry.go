package kv

import "slices"

// A table that is keyed by digests gets its changes all over. Once it is large, a generation has only
// one for each page that it rewrites. So such changes are carried on into the next generation, and each
// fold takes only the surplus, from one stretch of keys after another, where many have gathered.
const (
	// minCarried is how many changes a table must have for that to be worth it.
	minCarried = 1024
	// maxCarriedValue leaves out what fills a page by itself.
	maxCarriedValue = 256
)

// split divides a layer into what is to be folded and what is carried on, of at most room bytes.
func (db *DB) split(l *layer, room int) (folded, carried *layer) {
	folded, carried = l.copy(), new(layer).copy()
	names := slices.DeleteFunc(l.names(), func(name string) bool { return l.tables[name].Len() < minCarried || db.dense(l, name) })
	if room == 0 {
		return folded, carried
	}
	for _, name := range names {
		kept, surplus := l.tables[name].Copy(), newRecords()
		size, share := 0, room/len(names)
		// Backwards from where the last fold stopped, which meets the stretch that is next at the end.
		for c := range l.backwardsFrom(name, db.swept[name]) {
			small := len(c.value) <= maxCarriedValue && c.value != nil
			if small && size+c.weight() <= share {
				size += c.weight()
				continue
			}
			if small && share > 0 {
				db.swept[name], share = c.key, 0
			}
			kept.Delete(c.key)
			surplus.Set(c.key, c.value)
		}
		folded.tables[name], carried.tables[name], carried.carries = surplus, kept, true
	}
	return folded, carried
}
