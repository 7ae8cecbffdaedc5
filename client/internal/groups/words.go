package groups

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

const (
	youLeft     = "you left this group"
	groupClosed = "this group is closed"
	turnedDown  = "your request to join was turned down"
	newInvite   = "ask for a new invite"
)

var refusals = map[protocol.Reason]struct{ message, hint string }{
	group.ReasonBanned:        {"you are banned from this group", "only its owner or an administrator can lift the ban"},
	group.ReasonNotMember:     {"you are not a member of this group", newInvite},
	group.ReasonClosed:        {groupClosed, ""},
	group.ReasonFull:          {"this group is full", "its owner can raise its capacity"},
	group.ReasonInviteUnknown: {"the group's host does not know this invite, or it is for someone else", newInvite},
	group.ReasonInviteExpired: {"this invite has expired", newInvite},
	group.ReasonInviteRevoked: {"this invite has been revoked", newInvite},
	group.ReasonInviteUsed:    {"this invite has been used up", newInvite},
	protocol.ReasonNotHome:    {"that relay hosts groups only for accounts that live on it", "create the group on your own relay, or move there first"},
}

func refusal(reason protocol.Reason) *fault.Error {
	code := fault.Refused
	if reason == group.ReasonInviteExpired {
		code = fault.ExpiredLink
	}
	return fault.New(code, "%s", refusals[reason].message).Try(refusals[reason].hint)
}

// explain puts a host's refusal into words.
func explain(err error) error {
	reason := protocol.ReasonOf(err)
	if _, known := refusals[reason]; known && fault.CodeOf(err) == "" {
		return refusal(reason).From(err)
	}
	return session.Fault(err)
}

// broken turns a refusal by this device's own checks into an error for the user.
func broken(err error) error {
	rule, ok := errors.AsType[*protocol.Error](err)
	switch _, known := refusals[protocol.ReasonOf(err)]; {
	case !ok || known:
		return explain(err)
	case rule.Code == protocol.BadRequest:
		return fault.New(fault.BadInput, "%s", rule.Message)
	}
	return fault.New(fault.Refused, "%s", rule.Message)
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// OwnName returns what an account calls itself in the group, or "".
func (r Roster) OwnName(account protocol.AccountID) string {
	return cmp.Or(r.Nicknames[account].Name, r.Known[account])
}

// label returns the name that goes with an account's messages. Anybody can take any name, so one
// that looks like another member's comes with a short ID.
func (u *update) label(account protocol.AccountID) string {
	if u.bearers == nil {
		u.bearers = map[string][]protocol.AccountID{}
		for member := range u.Chain.Members {
			for _, shape := range slices.Concat(contacts.Shapes(u.Known[member]), contacts.Shapes(u.Nicknames[member].Name)) {
				u.bearers[shape] = append(u.bearers[shape], member)
			}
		}
	}
	name := u.OwnName(account)
	for _, shape := range contacts.Shapes(name) {
		if name != "" && slices.ContainsFunc(u.bearers[shape], func(other protocol.AccountID) bool { return other != account }) {
			return name + " (" + account.Short() + ")"
		}
	}
	return name
}

// called names accounts in a line of the chat.
func (u *update) called(accounts ...protocol.AccountID) string {
	const most = 5
	var names []string
	for _, account := range accounts[:min(len(accounts), most)] {
		if account == u.me {
			names = append(names, "you")
		} else {
			names = append(names, contacts.NameOf(u.tx, account, u.label(account)))
		}
	}
	if len(accounts) > most {
		names = append(names, fmt.Sprintf("%d more", len(accounts)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

// describe returns the chat's line for an operation, or "" if it gets none.
func (u *update) describe(before group.State, step group.Step) string {
	if u.partOfMove(before, step) {
		return ""
	}
	var did string
	switch action := step.Action.(type) {
	case group.Create:
		did = "created the group"
	case group.Approval:
		if line := describeArrival(u, step); line != "" {
			return line
		}
		did = "let " + u.called(group.AccountsOf(action.Members)...) + " in"
	case group.RecoveryApproval:
		did = "approved a new key for " + u.called(group.AccountsOf(action.Members)...)
	case group.Update:
		did = describeUpdate(before, u.Chain)
	case group.RoleUpdate:
		did = "made " + u.called(action.Account) + " an ordinary member"
		if action.Role == group.RoleAdmin {
			did = "made " + u.called(action.Account) + " an administrator"
		}
	case group.Transfer:
		did = "made " + u.called(action.Account) + " the owner"
	case group.Leave:
		did = "left"
	case group.Removal:
		did = "removed " + u.called(action.Accounts...)
	case group.Ban:
		did = "banned " + u.called(action.Accounts...)
		if action.Settings().Removal {
			did = "removed " + u.called(action.Accounts...)
		}
	case group.Unban:
		did = "lifted the ban on " + u.called(action.Accounts...)
	case group.Close:
		did = "closed the group"
	default:
		return ""
	}
	if step.Sender.Account == u.me {
		return "You " + did
	}
	return u.called(step.Sender.Account) + " " + did
}
