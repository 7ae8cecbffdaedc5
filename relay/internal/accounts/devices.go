package accounts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const stagingLife = time.Hour

var errNotYours = protocol.Errorf(protocol.Forbidden, "this belongs to another account than the session's")

func (s *Service) publishState(ctx context.Context, call *api.Call, state protocol.DeviceState) (none protocol.PublishResult, _ error) {
	if state.Account != call.Account {
		return none, errNotYours
	}
	if err := state.Verify(s.Network); err != nil {
		return none, err
	}
	key := string(call.Account)
	return core.Update(ctx, s.Store, []string{key}, func(tx relaystore.Tx) (protocol.PublishResult, error) {
		account, notHome := s.directory.Home(tx, call.Account)
		if notHome != nil && protocol.CodeOf(notHome) == "" {
			return none, notHome
		}
		// A former home still refuses what is older than the state it last had.
		current, _, err := states.Get(tx, key)
		if err := protocol.First(err, state.Follows(current)); err != nil {
			return none, err
		}
		if notHome != nil {
			return s.stage(tx, state)
		}
		if state.Revision > current.Revision {
			err = s.activate(tx, account, state)
		}
		return protocol.PublishResult{Status: protocol.StateAccepted}, err
	})
}

func (s *Service) stage(tx relaystore.Tx, state protocol.DeviceState) (none protocol.PublishResult, _ error) {
	key := string(state.Account)
	waiting, found, err := staged.Get(tx, key)
	if err := protocol.First(err, s.mayMoveIn(tx, state.Account), state.Follows(waiting.State)); err != nil {
		return none, err
	}
	if !found || state.Revision > waiting.State.Revision {
		waiting = stagedState{state, s.Now().Add(stagingLife).Unix()}
		err = staged.PutUntil(tx, key, waiting, time.Unix(waiting.Until, 0))
	}
	return protocol.PublishResult{Status: protocol.StateStaged, StagedUntil: waiting.Until}, err
}

// activate makes state the account's own, ends the sessions of the devices that
// it drops, and tells the others.
func (s *Service) activate(tx relaystore.Tx, old Account, state protocol.DeviceState) error {
	next := Account{Resident: true, Revision: state.Revision, Discoverable: old.Discoverable, Devices: map[protocol.DeviceID]protocol.CertificateBody{}}
	for _, cert := range state.Certificates {
		next.Devices[cert.ID(s.Network)] = cert.CertificateBody
	}
	now := s.Now()
	current, longestSession := next.Current(now), now.Add(residentSession).Unix()
	// A device may have signed in as a visitor before the account moved here.
	signedIn, err := s.API.SignedIn(tx, state.Account)
	if err != nil {
		return err
	}
	for _, id := range slices.AppendSeq(signedIn, maps.Keys(old.Devices)) {
		cert, ok := current[id]
		if !ok {
			if err := noteEnded(tx, state.Account, id); err != nil {
				return err
			}
		}
		// A session must not outlast a certificate that was cut short, either.
		if !ok || cert.ExpiresAt < min(old.Devices[id].ExpiresAt, longestSession) {
			if err := api.Revoke(tx, state.Account, id); err != nil {
				return err
			}
			tx.Wake(relaystore.Wakeup{Topic: wakeRemoved + string(state.Account), Data: []byte(id)})
		}
	}
	api.Notify(tx, api.Notice{
		Topic: api.AccountTopic(state.Account), Method: protocol.NotifyDeviceState,
		Params: protocol.MustEncode(protocol.Revision{Revision: state.Revision}),
	})
	key := string(state.Account)
	return errors.Join(accounts.Put(tx, key, next), states.Put(tx, key, state), staged.Delete(tx, key))
}
