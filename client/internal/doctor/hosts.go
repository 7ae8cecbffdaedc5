package doctor

import (
	"context"
	"fmt"
	"strings"
)

// hosts has no finding for a profile without groups or channels.
func (x exam) hosts(ctx context.Context) []Finding {
	const check = "hosts"
	reports, err := x.Health.Examine(ctx)
	var faults []string
	var away, owned, others int
	var silent bool
	for _, r := range reports {
		host := fmt.Sprintf("%s, which hosts %s,", r.ID, count(r.Chats, "group or channel", "groups or channels"))
		switch {
		case !r.SilentSince.IsZero():
			faults, silent = append(faults, host+" has not answered since "+date(r.SilentSince.Unix())), true
		case r.Retiring:
			faults = append(faults, host+" is being retired by its operator")
		case !r.Answers:
			away++
			continue
		default:
			continue
		}
		owned, others = owned+r.Owned, others+r.Chats-r.Owned
	}
	advice := []string{"`godwit chats` shows which"}
	if owned > 0 {
		advice = append(advice, "move yours with `godwit group move CHAT` or `godwit channel move CHAT`")
	}
	if others > 0 {
		advice = append(advice, "ask their owners to move those that are not yours")
	}
	if others > 0 && silent {
		advice = append(advice, "if a group's owner is gone too, an administrator can take it over")
	}
	switch {
	case err != nil:
		return []Finding{bad(check, "see to the profile first", "not checked, as %v", err)}
	case faults != nil:
		return []Finding{bad(check, strings.Join(advice, "; "), "%s", strings.Join(faults, "; "))}
	case away > 0:
		return []Finding{good(check, "%d of %s cannot be reached now; none is known to have been silent for a day", away, count(len(reports), "host", "hosts"))}
	case reports != nil:
		return []Finding{good(check, "every group's and channel's host answers, and none is retiring")}
	}
	return nil
}
