package contacts

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
)

// Way is what it takes to write to an account, which need not be a contact's.
type Way struct {
	protocol.Authorization
	// Relay is where the account was last known to live, or nil.
	Relay *protocol.RelayHint
}

// Devices asks for an account's present devices, and stores nothing about it. The relays are
// introduced only if the home relay does not find the account by itself.
func (rs *Resolver) Devices(ctx context.Context, account protocol.AccountID, way Way) (protocol.Devices, error) {
	devices, err := rs.queryDevices(ctx, account, way.Authorization)
	home := rs.self.State().Home
	if err == nil || way.Relay == nil || way.Relay.Key.RelayID() == home.ID || ctx.Err() != nil {
		return devices, err
	}
	params := protocol.IntroduceParams{Relay: way.Relay, Account: account}
	_, err = rs.self.Introduce(ctx, params)
	if protocol.ReasonOf(err) == protocol.ReasonDenied && protocol.CodeOf(err).Temporary() && !home.Embedded && rs.callBack(ctx, *way.Relay) == nil {
		_, err = rs.self.Introduce(ctx, params)
	}
	if err != nil {
		return nil, err
	}
	return rs.queryDevices(ctx, account, way.Authorization)
}

func (rs *Resolver) queryDevices(ctx context.Context, account protocol.AccountID, auth protocol.Authorization) (protocol.Devices, error) {
	home, err := rs.self.HomeConn(ctx)
	if err != nil {
		return nil, err
	}
	network, now := rs.self.Network, rs.self.Now()
	query, err := protocol.NewDeviceQuery(network, rs.self.Device, rs.self.State().Certificate, account, auth, now)
	if err != nil {
		return nil, err
	}
	state, err := session.Call[protocol.DeviceState](ctx, home, protocol.DeviceStateQuery, query)
	if err != nil {
		return nil, err
	}
	_, known, err := rs.load(account)
	if err != nil {
		return nil, err
	}
	err = protocol.First(protocol.Require(state.Account == account, "it is another account's"), state.Verify(network), state.Follows(known.Devices))
	if err != nil {
		return nil, session.InvalidAnswer(protocol.DeviceStateQuery, err)
	}
	return state.Current(network, now), nil
}
