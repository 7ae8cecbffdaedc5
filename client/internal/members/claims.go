package members

import (
	"context"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// claimPatience is how long a request may name a group that this device has yet to hear of.
const claimPatience = 24 * time.Hour

// checkClaims decides on the requests that name a group, each once that group has been read to its
// end: its sender may have joined, or been removed, a moment ago. It returns how many are left.
func (m *Members) checkClaims(ctx context.Context) (left int, err error) {
	list, err := profile.Read(m.Store, contacts.Claims)
	if err != nil || len(list) == 0 {
		return 0, err
	}
	timed, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	var readers sync.WaitGroup
	current := map[string]*bool{}
	for _, p := range list {
		if current[p.Via.Group] == nil {
			read := new(bool)
			current[p.Via.Group] = read
			readers.Go(func() {
				id, err := profile.Read(m.Store, func(tx *profile.Tx) group.ID { return groups.ChatOf(tx, group.ID(p.Via.Group)) })
				*read = err == nil && groups.ReadToEnd(timed, m.groups, id) == nil
			})
		}
	}
	readers.Wait()
	if ctx.Err() != nil {
		return len(list), ctx.Err()
	}
	err = m.Store.Update(func(tx *profile.Tx) error {
		for _, was := range list {
			if p := contacts.Get(tx, was.Account); p.Via.Claimed != 0 && p.Via.Group == was.Via.Group {
				m.judge(tx, p, *current[p.Via.Group])
			}
		}
		left = len(contacts.Claims(tx))
		return nil
	})
	return left, err
}

// judge decides on one claim. While the host is out of reach, someone who was a member when it was
// last heard is shown as a request, and nobody is accepted or turned away.
func (m *Members) judge(tx *profile.Tx, p contacts.Person, current bool) {
	requests := m.people.Introductions
	g, err := groups.Get(tx, groups.ChatOf(tx, group.ID(p.Via.Group)))
	if err != nil || g.Membership == groups.Pending {
		if m.Now().Sub(time.Unix(p.Via.Claimed, 0)) > claimPatience {
			requests.Refuse(tx, p)
		}
		return
	}
	in := belongs(g, p.Account)
	current = current && g.Following == nil
	p.Via.Group = string(g.ID)              // the request leads to the chat
	switch open, _ := m.takesRequests(g); { // with a mistake in the settings, the user decides
	case !open || isRoom(g) || g.Shown() != groups.Joined || current && !in:
		requests.Refuse(tx, p)
	case in && (current || p.Via.GroupName == ""):
		requests.Confirm(tx, p, contacts.Standing{Name: m.nameFor(tx, g, p.Account), GroupName: g.Name(), Team: g.Chain.Settings.Team, Stale: !current})
	}
}
