package group

import (
	"github.com/godwit-im/godwit/protocol"
)

// This file says, for each action, who may take it and what it does.

var errNoSuchMember = conflict("that account is not a member of the group")

func conflict(message string) *protocol.Error {
	return protocol.Errorf(protocol.StateConflict, "%s", message)
}

func (s State) onlyOwner(actor protocol.AccountID, what string) error {
	if actor != s.Owner {
		return Denied("only the group's owner can " + what)
	}
	return nil
}

func (s State) onlyManagers(actor protocol.AccountID, what string) error {
	if !s.Members[actor].Role.Manages() {
		return Denied("only the group's owner and administrators can " + what)
	}
	return nil
}

// mayExpel checks a removal or a ban: nobody expels the owner, and only the owner an administrator.
func (s State) mayExpel(actor protocol.AccountID, verb string, targets []protocol.AccountID) error {
	if err := s.onlyManagers(actor, verb+" members"); err != nil {
		return err
	}
	for _, target := range targets {
		switch role := s.Members[target].Role; {
		case role == RoleOwner:
			return Denied("nobody can " + verb + " the group's owner")
		case role == RoleAdmin && actor != s.Owner:
			return Denied("only the group's owner can " + verb + " an administrator")
		}
	}
	return nil
}

func (s *State) remove(account protocol.AccountID, e *Effect) {
	delete(s.Members, account)
	delete(s.Awaited, account)
	e.NewEpoch, e.Removed = true, append(e.Removed, account)
}

func (s *State) setRole(account protocol.AccountID, role Role) {
	m := s.Members[account]
	m.Role = role
	delete(s.Awaited, account)
	s.Members[account] = m
}

func (s *State) setKey(account protocol.AccountID, key protocol.Key32) error {
	m, ok := s.Members[account]
	if !ok {
		return errNoSuchMember
	}
	if m.Key == key {
		return protocol.Errorf(protocol.BadRequest, "the new member key is the one in use")
	}
	m.Key = key
	s.Members[account] = m
	return nil
}

func (c Create) permit(s State, actor protocol.AccountID) error {
	if actor != c.Owner.Account {
		return protocol.Errorf(protocol.Forbidden, "a group's first owner must be its creator")
	}
	if s.Exists() {
		return conflict("the group exists already")
	}
	return nil
}

func (c Create) apply(s *State, _ *Effect) error {
	s.Name, s.Description, s.Capacity, s.Policy = c.Name, c.Description, c.Capacity, c.Policy
	s.Owner, s.Commitment, s.Settings = c.Owner.Account, c.Commitment, SettingsChange{}.after(c.Settings())
	s.Members = map[protocol.AccountID]Member{}
	s.takeOver(c.Origin())
	s.enrol(c.Owner, RoleOwner)
	return nil
}

func (Update) permit(s State, actor protocol.AccountID) error {
	return s.onlyOwner(actor, "change its settings")
}

func (u Update) apply(s *State, _ *Effect) error {
	replace(&s.Name, u.Name)
	replace(&s.Description, u.Description)
	replace(&s.Capacity, u.Capacity)
	replace(&s.Policy, u.Policy)
	s.Settings = u.Settings().after(s.Settings)
	return nil
}

func replace[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (Approval) permit(s State, actor protocol.AccountID) error {
	return s.onlyManagers(actor, "admit members")
}

func (a Approval) apply(s *State, e *Effect) error {
	for _, m := range a.Members {
		if _, in := s.Members[m.Account]; in {
			return conflict("that account is a member already")
		}
		if s.Bans[m.Account] {
			return conflict("that account is banned from the group")
		}
		s.enrol(m, RoleMember)
	}
	if int64(len(s.Members)) > s.Capacity {
		return conflict("the group is full").Because(ReasonFull)
	}
	e.NewEpoch = true
	return nil
}

func (a RecoveryApproval) permit(s State, actor protocol.AccountID) error {
	if err := s.onlyManagers(actor, "approve a key recovery"); err != nil {
		return err
	}
	for _, m := range a.Members {
		if s.Members[m.Account].Role.Manages() && actor != s.Owner {
			return Denied("only the group's owner can approve an administrator's or the owner's key recovery")
		}
	}
	return nil
}

func (a RecoveryApproval) apply(s *State, e *Effect) error {
	for _, m := range a.Members {
		if err := s.setKey(m.Account, m.Key); err != nil {
			return err
		}
	}
	e.NewEpoch = true
	return nil
}

func (RoleUpdate) permit(s State, actor protocol.AccountID) error {
	return s.onlyOwner(actor, "change roles")
}

func (u RoleUpdate) apply(s *State, _ *Effect) error {
	if _, in := s.Members[u.Account]; !in {
		return errNoSuchMember
	}
	if u.Account == s.Owner {
		return conflict("the owner's role changes only by a transfer")
	}
	s.setRole(u.Account, u.Role)
	return nil
}

func (t Transfer) permit(s State, actor protocol.AccountID) error {
	if err := s.onlyOwner(actor, "transfer it"); err != nil {
		return err
	}
	if _, in := s.Members[t.Account]; !in || t.Account == actor {
		return Denied("a group can only be transferred to another of its members")
	}
	return nil
}

func (t Transfer) apply(s *State, _ *Effect) error {
	s.setRole(s.Owner, RoleMember)
	s.setRole(t.Account, RoleOwner)
	s.Owner = t.Account
	return nil
}

func (l Leave) permit(s State, actor protocol.AccountID) error {
	if l.Account != actor {
		return protocol.Errorf(protocol.Forbidden, "an account can only leave for itself")
	}
	if actor == s.Owner {
		return Denied("the owner cannot leave: transfer the group or close it")
	}
	return nil
}

func (l Leave) apply(s *State, e *Effect) error {
	s.remove(l.Account, e)
	return nil
}

func (r Removal) permit(s State, actor protocol.AccountID) error {
	return s.mayExpel(actor, "remove", r.Accounts)
}

func (r Removal) apply(s *State, e *Effect) error {
	for _, account := range r.Accounts {
		if _, in := s.Members[account]; !in {
			return errNoSuchMember
		}
		s.remove(account, e)
	}
	return nil
}

func (b Ban) permit(s State, actor protocol.AccountID) error {
	return s.mayExpel(actor, "ban", b.Accounts)
}

func (b Ban) apply(s *State, e *Effect) error {
	if s.Bans == nil {
		s.Bans = make(map[protocol.AccountID]bool)
	}
	for _, account := range b.Accounts {
		s.noteBanOrigin(account, b.Settings())
		s.Bans[account] = true
		delete(s.Awaited, account)
		if _, in := s.Members[account]; in {
			s.remove(account, e)
		}
	}
	return nil
}

func (Unban) permit(s State, actor protocol.AccountID) error {
	return s.onlyManagers(actor, "lift bans")
}

func (u Unban) apply(s *State, _ *Effect) error {
	for _, account := range u.Accounts {
		delete(s.Bans, account)
		delete(s.TeamBans, account)
	}
	return nil
}

func (Rotation) permit(s State, actor protocol.AccountID) error {
	return s.onlyOwner(actor, "rotate its secret")
}

func (r Rotation) apply(s *State, e *Effect) error {
	if r.Commitment == s.Commitment {
		return conflict("the new secret is the one in use")
	}
	s.Commitment, e.NewEpoch = r.Commitment, true
	if r.OwnerKey != nil {
		return s.setKey(s.Owner, *r.OwnerKey)
	}
	return nil
}

func (Close) permit(s State, actor protocol.AccountID) error { return s.onlyOwner(actor, "close it") }

func (Close) apply(s *State, _ *Effect) error {
	s.Closed = true
	return nil
}
