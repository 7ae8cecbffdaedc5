package groups

import "github.com/godwit-im/godwit/storage/profile"

// Memberships returns the groups that the user is in and is not leaving, without their rosters.
func Memberships(tx *profile.Tx) (list []Record) {
	for _, r := range records.Scan(tx, profile.Range{}) {
		if r.Membership == Joined && !r.Leaving {
			list = append(list, r)
		}
	}
	return list
}
