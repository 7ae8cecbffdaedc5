package groups

import "maps"

// Clone spares a roster being decoded for each message. The chain's maps are shared, as nothing changes them.
func (r Roster) Clone() Roster {
	r.Known, r.Nicknames, r.Leavers, r.KeyRequests = maps.Clone(r.Known), maps.Clone(r.Nicknames), maps.Clone(r.Leavers), maps.Clone(r.KeyRequests)
	return r
}
