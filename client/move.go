package client

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Embedded stands for the profile's own relay wherever a relay link is taken.
const Embedded = ownrelay.Name // "embedded"

// Relay describes a relay.
type Relay struct {
	ID, Name string
	// Link is what [Client.Move] takes.
	Link     string
	Endpoint string
	Reach    Reach
	// Embedded marks the profile's own relay.
	Embedded bool

	// The rest is set only by [Client.InspectRelay] and [Client.InspectHost].

	// RoundTripMillis is how long one request took.
	RoundTripMillis int
	// RetentionDays is how long it keeps messages that have not been fetched.
	RetentionDays int
	// Groups and Channels say whether it hosts them.
	Groups, Channels bool
}

// Relays lists the relays that the account could move to without a new link: former homes,
// contacts' relays, the embedded one, and those in a Neo registry. Some may not admit it.
func (c *Client) Relays(ctx context.Context) ([]Relay, error) { return call(ctx, c, relaysOp, none{}) }

var relaysOp = define("relays", func(o *owner, ctx context.Context, _ none) (list []Relay, _ error) {
	homes, err := o.Homes.Candidates(ctx)
	for _, home := range homes {
		list = append(list, o.show.relayOf(home))
	}
	return list, err
})

// InspectRelay connects to the relay in a link, and fails as [Client.Move] would if it is
// unreachable, full, closed, on another network or not that relay. It changes nothing.
func (c *Client) InspectRelay(ctx context.Context, link string) (Relay, error) {
	relay, err := call(ctx, c, inspectOp, strings.ToValidUTF8(link, ""))
	return relay, unreachableIfLate(ctx, err)
}

var inspectOp = define("relay.inspect", func(o *owner, ctx context.Context, text string) (Relay, error) {
	to, err := o.Homes.Destination(text)
	if err != nil {
		return Relay{}, err
	}
	conn, err := o.Homes.Machine.Inspect(ctx, to)
	if err != nil {
		return Relay{}, err
	}
	defer conn.Close()
	return o.show.inspected(conn, to), nil
})

func (pr presenter) inspected(conn *session.Conn, to account.Destination) Relay {
	relay := pr.relayOf(account.Home{Target: conn.Target(), Name: conn.Info.Name, Embedded: to.Embedded})
	if !to.Embedded {
		relay.Link = link.Relay{Network: pr.Network, RelayHint: conn.Target().Hint(), Token: to.Token}.String()
	}
	relay.RoundTripMillis = int(conn.RoundTrip.Milliseconds())
	relay.RetentionDays = int(conn.Info.Limits.MessageRetention / (24 * 60 * 60))
	relay.Groups, relay.Channels = conn.Descriptor.Has(protocol.CapGroupHost), conn.Descriptor.Has(protocol.CapChannelHost)
	return relay
}

// Move is the progress of establishing, moving or recovering the account.
type Move struct {
	To Relay
	// Steps is the checklist. Current indexes the step under way, and equals len(Steps) when all is done.
	Steps   []string
	Current int
	// Problem says why the current step has not succeeded yet.
	Problem string
	// Stopped is set if it will not go on by itself: the relay refused, or the account was moved to
	// a third relay meanwhile. [Client.ResumeMove] and [Client.AbandonMove] decide.
	Stopped   bool
	StartedAt time.Time
	// Chats are the groups and channels that go along. Each has one of the last Steps, in this order.
	Chats []MovingChat
}

// MovingChat is a group or a channel that follows the account.
type MovingChat struct {
	ID, Name string
	Kind     ChatKind
	// Refusal says why it, or one of its rooms, stays where it was, if so. Its step then counts as done.
	Refusal string
}

// Done reports whether no step is left.
func (m Move) Done() bool { return m.Current == len(m.Steps) }

// Move checks the relay in a link and starts moving the account there; [Status] shows how it goes.
// It goes on after a restart, and chatting goes on meanwhile. Naming the relay of an unfinished
// move resumes that, and naming the present home does nothing.
func (c *Client) Move(ctx context.Context, link string) error {
	return c.MoveWith(ctx, link, nil)
}

// MoveWith is [Client.Move], and then moves these groups and channels of the user's to the same relay,
// as further steps. The account may be on that relay already, or on its way.
func (c *Client) MoveWith(ctx context.Context, link string, chats []string) error {
	return unreachableIfLate(ctx, do(ctx, c, moveOp, moveParams{strings.ToValidUTF8(link, ""), chats}))
}

type moveParams struct {
	Link  string
	Chats []string
}

var moveOp = defineDo("move", func(o *owner, ctx context.Context, p moveParams) error {
	to, err := o.Homes.Destination(p.Link)
	if err != nil {
		return err
	}
	o.GoOnline()
	return o.Rehoster.Start(ctx, to, p.Chats)
})

// OwnedChat is a group or a channel that the user can move.
type OwnedChat struct {
	ID, Name string
	Kind     ChatKind
	// Rooms counts those that a team takes along.
	Rooms int
}

// LeftBehind lists by name what the user owns on the relay that a move to the one in a link leaves,
// for [Client.MoveWith]. Given the present home, it lists what is still on former ones. A team
// stands for its rooms. It needs no network.
func (c *Client) LeftBehind(ctx context.Context, link string) ([]OwnedChat, error) {
	return call(ctx, c, leftBehindOp, strings.ToValidUTF8(link, ""))
}

var leftBehindOp = define("move.left_behind", func(o *owner, _ context.Context, text string) ([]OwnedChat, error) {
	to, err := o.Homes.Destination(text)
	if err != nil {
		return nil, err
	}
	return profile.Read(o.Store, func(tx *profile.Tx) (list []OwnedChat) {
		for _, chat := range o.Rehoster.LeftBehind(tx, to.ID) {
			list = append(list, OwnedChat{chat.ID, chat.Name, chat.Kind, chat.Rooms})
		}
		return list
	})
})

// WaitMove waits until no move is unfinished. It fails with [CodeUnfinished] if ctx ends first,
// and with [CodeRefused] if the move has stopped. A chat that was refused is only noted in [Move.Chats].
func (c *Client) WaitMove(ctx context.Context) error {
	err := do(ctx, c, waitMoveOp, none{})
	if err != nil && errors.Is(err, ctx.Err()) {
		late, cancel := afterwards(ctx)
		defer cancel()
		status, _ := c.Status(late)
		return unfinished("the move is not finished yet", status)
	}
	return err
}

var waitMoveOp = defineDo("move.wait", func(o *owner, ctx context.Context, _ none) error {
	o.GoOnline()
	return o.Rehoster.Await(ctx)
})

func unfinished(message string, status Status) error {
	if status.Move != nil && status.Move.Problem != "" {
		message += ": " + status.Move.Problem
	}
	return &Error{Code: CodeUnfinished, Message: message, Hint: "it is stored, and goes on whenever Godwit is running"}
}

// ResumeMove makes a stopped move go on, even over a route that names a third relay.
func (c *Client) ResumeMove(ctx context.Context) error { return do(ctx, c, resumeMoveOp, none{}) }

var resumeMoveOp = defineDo("move.resume", func(o *owner, _ context.Context, _ none) error { return o.Homes.Machine.Resume() })

// AbandonMove gives up a move that has not changed the account's home yet. Once the account is there,
// it gives up the groups and channels that have yet to set out.
func (c *Client) AbandonMove(ctx context.Context) error { return do(ctx, c, abandonMoveOp, none{}) }

var abandonMoveOp = defineDo("move.abandon", func(o *owner, _ context.Context, _ none) error { return o.Rehoster.Abandon() })

func (pr presenter) relayOf(home account.Home) Relay {
	relay := Relay{ID: string(home.ID), Name: home.Name, Endpoint: home.Endpoint, Reach: reachOf(home.Hint()), Embedded: home.Embedded}
	switch {
	case home.Embedded:
		relay.Link, relay.Name = Embedded, "Your own relay"
	case home.Key == protocol.PublicKey{}:
		relay.Link = relay.ID
	default:
		relay.Link = link.Relay{Network: pr.Network, RelayHint: home.Hint()}.String()
	}
	if relay.Name == "" {
		relay.Name, _, _ = strings.Cut(strings.TrimPrefix(home.Endpoint, "https://"), "/")
	}
	return relay
}

func (pr presenter) moveOf(plan account.Plan) *Move {
	move := &Move{To: pr.relayOf(plan.To), Problem: plan.Problem, Stopped: plan.Stopped, StartedAt: plan.StartedAt}
	steps := plan.Goal.Steps()
	for _, step := range steps {
		move.Steps = append(move.Steps, step.Describe())
	}
	move.Current = slices.Index(append(steps, account.Done), plan.Step)
	return move
}

// withChats adds the groups and channels that follow to the account's move, which is nil if it ended in an earlier run.
func (pr presenter) withChats(tx *profile.Tx, move *Move) *Move {
	wish, ok := pr.Rehoster.Wish(tx)
	if !ok {
		return move
	}
	if move == nil {
		move = pr.moveOf(account.Plan{Goal: account.Move, Step: account.Done, To: pr.State().Home, StartedAt: wish.StartedAt})
	}
	if move.Done() {
		move.Current += wish.Settled()
	}
	for _, c := range wish.Chats {
		chat, _ := history.GetChat(tx, c.ID)
		moving := MovingChat{ID: c.ID, Name: chat.Name, Kind: c.Kind}
		if c.Settled {
			moving.Refusal = c.Problem
		} else if len(move.Steps) == move.Current {
			move.Problem = c.Problem
		}
		move.Steps, move.Chats = append(move.Steps, "Move the "+string(c.Kind)+" "+inert.Line(chat.Name)), append(move.Chats, moving)
	}
	return move
}
