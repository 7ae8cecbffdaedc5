package group

import (
	"maps"

	"github.com/godwit-im/godwit/protocol"
)

// State is a group as its chain has made it. Its methods never change it.
// A state with only ID and Host is a group before its creation.
type State struct {
	ID   ID               `json:"id"`
	Host protocol.RelayID `json:"host"`

	Name        string                        `json:"name,omitzero"`
	Description string                        `json:"description,omitzero"`
	Capacity    int64                         `json:"capacity,omitzero"`
	Policy      Policy                        `json:"policy,omitzero"`
	Settings    Settings                      `json:"settings,omitzero"`
	Closed      bool                          `json:"closed,omitzero"`
	Owner       protocol.AccountID            `json:"owner,omitzero"`
	Members     map[protocol.AccountID]Member `json:"members,omitzero"`
	Bans        map[protocol.AccountID]bool   `json:"bans,omitzero"`
	// TeamBans holds those of a room's bans that stand only for one in its team.
	TeamBans map[protocol.AccountID]bool `json:"team_bans,omitempty"`
	// Lineage, ReadThrough and EarlierReads are from the [Origin]. Awaited holds those of its members who have yet to
	// be approved, or to be made administrators again.
	Lineage
	ReadThrough  int64                         `json:"read_through,omitzero"`
	EarlierReads map[ID]int64                  `json:"earlier_read_through,omitempty"`
	Awaited      map[protocol.AccountID]Member `json:"awaited,omitempty"`
	// Commitment is that of the client secret in use.
	Commitment protocol.Digest `json:"commitment"`
	// Head is the digest of the latest operation.
	Head protocol.Digest `json:"head"`
	// Sequence and Epoch are those of the latest event applied.
	Sequence int64 `json:"sequence"`
	Epoch    int64 `json:"epoch"`
}

// Member is one account's place in a group.
type Member struct {
	Role Role           `json:"role"`
	Key  protocol.Key32 `json:"key"`
	// Since is the sequence of the event that began this membership.
	Since int64 `json:"since"`
	// Name is the name under which it joined, if it gave one.
	Name string `json:"name,omitzero"`
	// Returned is set if the account was a member before a move, and Began is then as in [Returning].
	Returned bool  `json:"returned,omitzero"`
	Began    int64 `json:"began,omitzero"`
}

// Effect is what an operation means beyond the new state.
type Effect struct {
	// NewEpoch is set if the host must make a new relay secret.
	NewEpoch bool
	// Removed lists the accounts whose membership ended.
	Removed []protocol.AccountID
}

// Exists reports whether the creation has been applied.
func (s State) Exists() bool { return s.Owner != "" }

// Member returns a current member, or errBanned or [ErrNotMember].
func (s State) Member(account protocol.AccountID) (Member, error) {
	m, ok := s.Members[account]
	switch {
	case s.Bans[account]:
		return Member{}, errBanned
	case !ok:
		return Member{}, ErrNotMember
	}
	return m, nil
}

// Permits checks that actor may do action now, and that the group is open.
func (s State) Permits(actor protocol.AccountID, action Action) error {
	if _, creating := action.(Create); !creating {
		if _, err := s.Member(actor); err != nil {
			return err
		}
	}
	if err := action.permit(s, actor); err != nil {
		return err
	}
	if s.Closed {
		return ErrClosed
	}
	return nil
}

// Authorize checks that actor may do op, and that op continues the chain.
func (s State) Authorize(actor protocol.AccountID, op Operation) error {
	if op.Group != s.ID {
		return protocol.Errorf(protocol.BadRequest, "the operation is for another group")
	}
	if err := s.Permits(actor, op.Action); err != nil {
		return err
	}
	if op.Prev != nil && *op.Prev != s.Head {
		return protocol.Errorf(protocol.StateConflict, "the operation does not follow the latest one").Because(ReasonStaleHead)
	}
	return nil
}

// Next returns the state after op, which actor's device is known to have signed, as the event
// with this sequence. The epoch is left to the caller, as only the host chooses it.
func (s State) Next(n protocol.Network, actor protocol.AccountID, op Operation, sequence int64) (State, Effect, error) {
	if err := s.Authorize(actor, op); err != nil {
		return s, Effect{}, err
	}
	if c, ok := op.Action.(Create); ok && DeriveID(n, actor, s.Host, c.Nonce) != s.ID {
		return s, Effect{}, protocol.Errorf(protocol.BadRequest, "group_id is not derived from this creator, host and nonce")
	}
	next := s
	next.Members, next.Bans, next.TeamBans = maps.Clone(s.Members), maps.Clone(s.Bans), maps.Clone(s.TeamBans)
	next.Awaited = maps.Clone(s.Awaited)
	next.Head, next.Sequence = n.Hash(op.JSON()), sequence
	var effect Effect
	if err := op.Action.apply(&next, &effect); err != nil {
		return s, Effect{}, err
	}
	return next, effect, nil
}

// Summary is the specification's GroupState: what the host says of a group, without proof.
type Summary struct {
	Group       ID                 `json:"group_id"`
	Name        string             `json:"name"`
	Description string             `json:"description"`
	Status      string             `json:"status"`
	Owner       protocol.AccountID `json:"owner"`
	Capacity    int64              `json:"member_capacity"`
	Count       int64              `json:"member_count"`
	Policy      Policy             `json:"invite_policy"`
}

// The statuses of a [Summary].
const (
	StatusActive = "active"
	StatusClosed = "closed"
)

// Check implements [protocol.Checker].
func (s Summary) Check() error {
	return protocol.First(
		Update{Name: &s.Name, Description: &s.Description, Capacity: &s.Capacity, Policy: &s.Policy}.Check(),
		protocol.Require(s.Status == StatusActive || s.Status == StatusClosed, "status must be active or closed"),
		protocol.Require(s.Count > 0, "member_count must be positive"),
	)
}

// Summary returns the state as group.resolve gives it.
func (s State) Summary() Summary {
	status := StatusActive
	if s.Closed {
		status = StatusClosed
	}
	return Summary{s.ID, s.Name, s.Description, status, s.Owner, s.Capacity, int64(len(s.Members)), s.Policy}
}
