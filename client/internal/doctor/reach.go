package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/storage/profile"
)

var within = map[reach.Choice]string{
	reach.Loopback: "from this computer only", reach.LAN: "from the local network",
	reach.Onion: "by anyone who has Tor", reach.Public: "from the internet",
}

func (x exam) reach(ctx context.Context) Finding {
	const check = "reach"
	s := x.State()
	if s.Home.ID == "" {
		return good(check, "not checked, as there is no relay yet")
	} else if !s.Home.Embedded {
		return good(check, "the relay can be reached %s%s", within[reach.Of(s.Home.Endpoints())], x.leftRelay())
	}
	err := x.Own.AwaitAddresses(ctx)
	switch state, running := x.Own.Reach(); {
	case !running:
		return bad(check, "see to the relay first", "not checked, as %v", err)
	case s.Chosen().Met(state.Reach):
		return good(check, "the embedded relay can be reached %s", within[state.Reach])
	case state.Progress != "" && x.Dialer.Way.Tor.State().Err == nil:
		return good(check, "still being set up: %s", state.Progress)
	default:
		why := state.Trouble()
		return bad(check, why.Hint, "`%s` is chosen, but the embedded relay can be reached only %s: %s",
			s.Chosen(), strings.TrimSuffix(within[state.Reach], " only"), why.Message)
	}
}

// leftRelay says what has become of an embedded relay that the account has left.
func (x exam) leftRelay() string {
	if until, _ := profile.Read(x.Store, x.Closer.Keeps); until != "" {
		return "; the embedded relay still runs with Godwit, until " + until
	}
	if s := x.State(); s.EmbeddedID == "" && s.StoppedRelays != nil {
		return "; the embedded relay has stopped for good"
	}
	return ""
}

// contacts names people by their short IDs, and leaves their addresses out.
func (x exam) contacts(ctx context.Context) Finding {
	const check = "contacts"
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // the relay waits 10 s for another
	defer cancel()
	if !x.Unreached.Awaits() {
		return good(check, "nothing waits for anyone")
	}
	if _, err := x.HomeConn(ctx); err != nil {
		return good(check, "not checked, as the relay did not answer")
	}
	x.Unreached.LookForAwaited(ctx, 0)
	people := x.Unreached.People()
	var details, advice []string
	for _, id := range slices.Sorted(maps.Keys(people)) {
		details = append(details, fmt.Sprintf("%s cannot be reached: %s", id.Short(), people[id].Cause))
		if !slices.Contains(advice, people[id].Hint) {
			advice = append(advice, people[id].Hint)
		}
	}
	switch {
	case details != nil:
		return bad(check, strings.Join(advice, "; "), "%s", strings.Join(details, "; "))
	case ctx.Err() != nil:
		return bad(check, "try again later", "someone for whom something waits did not answer in time")
	}
	return good(check, "everyone for whom something waits can be reached")
}
