package account

import (
	"cmp"
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// ErrNotEstablished is the error of whatever needs a home relay before there is one.
var ErrNotEstablished = fault.New(fault.Unreachable, "the account is not set up on its relay yet").
	Try("keep Godwit running until it is")

// HomeConn returns the connection to the home relay, as [session.Pool.Conn] does.
func (s *Self) HomeConn(ctx context.Context) (*session.Conn, error) {
	home := s.State().Home
	if home.ID == "" {
		return nil, ErrNotEstablished
	}
	return s.Pool.Conn(ctx, home.Target)
}

// Introduce has the home relay pin another relay. It does nothing on a relay without that extension.
func (s *Self) Introduce(ctx context.Context, params protocol.IntroduceParams) (protocol.Introduction, error) {
	conn, err := s.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(protocol.CapIntroduce) || s.Dialer.Registry != nil {
		return protocol.Introduction{}, err
	}
	return session.Call[protocol.Introduction](ctx, conn, protocol.RelayIntroduce, params)
}

// PublishProfile tells the home relay the user's name.
func (s *Self) PublishProfile(ctx context.Context) error {
	conn, err := s.HomeConn(ctx)
	if err != nil {
		return err
	}
	// What another client has put in the profile is kept.
	old, _ := s.Profile(ctx, s.Account)
	body := old.ProfileBody
	body.Account, body.UpdatedAt = s.Account, max(s.Now().Unix(), old.UpdatedAt)
	if name := s.State().Name; name != "" {
		body.Nickname = name
	} else if body.Nickname == "" {
		body.Nickname = s.Account.Short()
	}
	signed, err := protocol.NewProfile(s.Network, s.Device, body)
	if err != nil {
		return err
	}
	if _, err := conn.Raw(ctx, protocol.ProfilePublish, signed.JSON()); err != nil {
		return err
	}
	return s.Update(func(next *State) {
		next.Published, next.Republish = body.Nickname, false
		if next.Name == "" {
			next.Name = body.Nickname
		}
	})
}

// Profile fetches and verifies any account's profile, through the home relay.
func (s *Self) Profile(ctx context.Context, account protocol.AccountID) (protocol.Profile, error) {
	conn, err := s.HomeConn(ctx)
	if err != nil {
		return protocol.Profile{}, err
	}
	return s.ProfileVia(ctx, conn, account)
}

// ProfileVia is [Self.Profile] through any relay, such as the host of a chat that the account writes in.
func (s *Self) ProfileVia(ctx context.Context, conn *session.Conn, account protocol.AccountID) (protocol.Profile, error) {
	result, err := session.Call[protocol.ProfileResult](ctx, conn, protocol.ProfileResolve, protocol.AccountParams{Account: account})
	if err == nil {
		err = session.InvalidAnswer(protocol.ProfileResolve, result.Verify(s.Network, account))
	}
	if err != nil {
		return protocol.Profile{}, err
	}
	return result.Profile, nil
}

// Known is a relay that has been connected to.
type Known struct {
	Descriptor protocol.Descriptor
	Name       string
}

const relays = profile.Table[Known]("relays") // by blinded relay ID

// KnownRelay returns what was last seen of a relay.
func KnownRelay(tx *profile.Tx, id protocol.RelayID) (Known, bool) {
	return relays.Get(tx, tx.Blind(string(id)))
}

// Remember keeps a connected relay's descriptor, for its addresses and for the user's card.
func Remember(tx *profile.Tx, conn *session.Conn) { remember(tx, conn.Latest(), conn.Info.Name) }

func remember(tx *profile.Tx, d protocol.Descriptor, name string) {
	if known, _ := KnownRelay(tx, d.RelayID); !known.Descriptor.JSON().Equal(d.JSON()) || known.Name != name {
		relays.Put(tx, tx.Blind(string(d.RelayID)), Known{d, name})
	}
}

// Card returns the user's own card as JSON, or nil while there is none.
func (s *Self) Card(tx *profile.Tx) protocol.Doc {
	route := s.State().Route
	known, ok := KnownRelay(tx, route.RelayID)
	if !ok {
		return nil
	}
	return protocol.MustEncode(protocol.Card{Route: route, Descriptor: known.Descriptor})
}

// Learn keeps a verified descriptor that did not come with a connection, if it is the newest of a known relay.
func (s *Self) Learn(d protocol.Descriptor) error {
	return s.Store.Update(func(tx *profile.Tx) error {
		if known, ok := KnownRelay(tx, d.RelayID); ok && known.Descriptor.ExpiresAt <= d.ExpiresAt {
			s.UpdateRelay(tx, d, known.Name)
		}
		return nil
	})
}

// UpdateRelay keeps a relay's descriptor and name, and if it is the home relay, takes its addresses.
func (s *Self) UpdateRelay(tx *profile.Tx, d protocol.Descriptor, name string) {
	remember(tx, d, name)
	target := session.TargetOf(d.Hint())
	if home := s.State().Home; home.ID == d.RelayID && (!home.Equal(target) || home.Name != name) {
		s.Edit(tx, func(next *State) {
			if next.Home.ID == home.ID {
				next.Home.Target, next.Home.Name = target, name
			}
		})
	}
}

// readdress takes the home relay's new address, once it has answered there.
func (s *Self) readdress(ctx context.Context, target session.Target) error {
	conn, err := s.Dialer.Connect(ctx, target)
	if err != nil {
		return err
	}
	defer conn.Close()
	return s.Store.Update(func(tx *profile.Tx) error {
		s.UpdateRelay(tx, conn.Descriptor, conn.Info.Name)
		tx.OnCommit(func() { s.Pool.Reset(target.ID) })
		return nil
	})
}

// CallBack asks a relay that the home relay cannot dial to connect to it instead.
func (s *Self) CallBack(ctx context.Context, conn *session.Conn) error {
	card, err := profile.Read(s.Store, s.Card)
	if err != nil || card == nil || !conn.Descriptor.Has(protocol.CapCallback) {
		return cmp.Or[error](err, fault.New(fault.Unreachable, "that relay cannot connect to yours"))
	}
	_, err = conn.Raw(ctx, protocol.RelayCallback, protocol.Doc("{}").With("card", card))
	return err
}

// HomeID returns the ID of the home relay, or "" while there is none.
func (s *Self) HomeID() protocol.RelayID { return s.State().Home.ID }

// ClockWrong reports whether the home relay disagrees with this computer's clock.
func (s *Self) ClockWrong(ctx context.Context) bool {
	_, err := s.HomeConn(ctx)
	return fault.CodeOf(err) == fault.WrongClock
}
