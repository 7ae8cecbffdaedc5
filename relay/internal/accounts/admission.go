package accounts

import (
	"context"
	"errors"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/routes"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	admitted    = relaystore.Table[admission]("admitted")              // by account, until it moves in
	tokens      = relaystore.Table[protocol.AccountID]("tokens")       // by hash: who asked for it
	tokenIndex  = relaystore.Table[protocol.None]("tokens by account") // by account and hash
	counters    = relaystore.Table[int]("account counters")
	retirements = relaystore.Table[protocol.Retirement]("relay notice")

	residentCount = "residents"
	retirementKey = "retirement"

	// TokenSize is the length of a registration token.
	TokenSize = protocol.TokenSize

	admissionLife = 30 * 24 * time.Hour
	maxTokenLife  = 366 * 24 * time.Hour
	maxOpenTokens = 100 // for each account
)

// Count returns how many accounts live on a relay.
func Count(r relaystore.Reader) (int, error) {
	n, _, err := counters.Get(r, residentCount)
	return n, err
}

func addResidents(tx relaystore.Tx, delta int) error {
	n, err := Count(tx)
	if err != nil {
		return err
	}
	return counters.Put(tx, residentCount, n+delta)
}

// Retirement returns the relay's notice, which is zero unless it is closing down.
func Retirement(r relaystore.Reader) (protocol.Retirement, error) {
	notice, _, err := retirements.Get(r, retirementKey)
	return notice, err
}

// Retire stops a relay taking accounts, groups and channels, and shows the notice to the accounts that it has.
// The zero notice undoes that.
func Retire(ctx context.Context, store relaystore.Store, notice protocol.Retirement) error {
	return store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
		api.Notify(tx, api.Notice{Topic: api.Everyone, Method: protocol.NotifyClosing, Params: protocol.Doc("{}")})
		if notice.IsZero() {
			return errors.Join(retirements.Delete(tx, retirementKey), counters.Delete(tx, atRetirement))
		}
		api.Notify(tx, api.Notice{Topic: api.Residents, Method: protocol.NotifyRetiring, Params: notice.JSON()})
		return errors.Join(retirements.Put(tx, retirementKey, notice), noteRetirement(tx))
	})
}

// Info returns what relay.info says of admission to a caller, who may be nobody.
func (s *Service) Info(r relaystore.Reader, caller protocol.AccountID) (protocol.InfoExtension, error) {
	notice, err1 := Retirement(r)
	full, err2 := s.full(r)
	account, _, err3 := accounts.Get(r, string(caller))
	info := protocol.InfoExtension{Registration: s.cfg.Registration, Full: full}
	if !notice.IsZero() {
		info.Registration = protocol.RegistrationClosed
	}
	if account.Resident {
		info.Retirement = notice
	}
	var err4 error
	if !notice.IsZero() && caller != "" {
		info.Closing, err4 = protocol.NewRetirement(s.Network, s.Key, "", time.Unix(notice.CreatedAt, 0))
	}
	return info, errors.Join(err1, err2, err3, err4)
}

func (s *Service) full(r relaystore.Reader) (bool, error) {
	n, err := Count(r)
	return s.cfg.MaxAccounts > 0 && n >= s.cfg.MaxAccounts, err
}

func refuse(reason protocol.Reason, message string) error {
	return protocol.Errorf(protocol.Forbidden, "%s", message).Because(reason)
}

var (
	errClosed   = refuse(protocol.ReasonClosed, "this relay takes no new accounts")
	errRetiring = refuse(protocol.ReasonRetiring, "this relay is closing down")
	errBadToken = refuse(protocol.ReasonBadToken, "the link is used up, has expired or is not this relay's")
)

// mayMoveIn refuses an account that may not make this relay its home now.
func (s *Service) mayMoveIn(r relaystore.Reader, id protocol.AccountID) error {
	account, returning, err1 := accounts.Get(r, string(id))
	pending, invited, err2 := admitted.Get(r, string(id))
	notice, err3 := Retirement(r)
	full, err4 := s.full(r)
	switch err := errors.Join(err1, err2, err3, err4); {
	case err != nil || account.Resident:
		return err
	case !notice.IsZero():
		return errRetiring
	case full:
		return refuse(protocol.ReasonFull, "this relay has as many accounts as it allows")
	case returning || invited && pending.Link == "" || s.cfg.Registration == protocol.RegistrationOpen:
		return nil
	case s.cfg.Registration == protocol.RegistrationClosed:
		return errClosed
	case invited:
		return nil
	}
	return refuse(protocol.ReasonNeedsLink, "an account on this relay needs a link from its operator")
}

func tokenKey(token []byte) string { return string(protocol.HashToken(token)) }

func (s *Service) admit(ctx context.Context, call *api.Call, p protocol.AdmitParams) (protocol.None, error) {
	return protocol.None{}, s.Store.Update(ctx, routes.Scopes(call.Account), func(tx relaystore.Tx) error {
		if err := s.mayMoveIn(tx, call.Account); protocol.ReasonOf(err) != protocol.ReasonNeedsLink || len(p.Token) == 0 {
			return err
		}
		origin, err := s.redeem(tx, p.Token)
		if err != nil {
			return err
		}
		return grantAdmission(tx, string(call.Account), origin, s.Now().Add(admissionLife))
	})
}

// mayInvite refuses an account that may not give out one more token, and reports whether newcomers need one.
func (s *Service) mayInvite(tx relaystore.Tx, giver protocol.AccountID, expiresAt int64) (needed bool, _ error) {
	if now := s.Now(); expiresAt <= now.Unix() || expiresAt > now.Add(maxTokenLife).Unix() {
		return false, protocol.Errorf(protocol.BadRequest, "expires_at must be in the next 366 days")
	}
	if err := s.directory.RequireHome(tx, giver); err != nil {
		return false, err
	}
	open, err1 := tokenIndex.Scan(tx, relaystore.Keys{Prefix: string(giver) + "/"})
	notice, err2 := Retirement(tx)
	suspended, err3 := Suspended(tx, giver)
	switch err := errors.Join(err1, err2, err3); {
	case err != nil:
		return false, err
	case suspended:
		return false, errSuspended
	case !notice.IsZero():
		return false, errRetiring
	case s.cfg.Registration == protocol.RegistrationClosed:
		return false, errClosed
	case s.cfg.Registration == protocol.RegistrationOpen:
		return false, nil
	case len(open) >= maxOpenTokens:
		return false, protocol.Errorf(protocol.RateLimited, "an account has at most %d unused links that admit someone", maxOpenTokens)
	}
	return true, nil
}

func (s *Service) invite(ctx context.Context, call *api.Call, p protocol.TokenParams) (protocol.AdmitParams, error) {
	token := protocol.Random(TokenSize)
	return core.Update(ctx, s.Store, routes.Scopes(call.Account), func(tx relaystore.Tx) (none protocol.AdmitParams, _ error) {
		if needed, err := s.mayInvite(tx, call.Account, p.ExpiresAt); !needed {
			return none, err
		}
		return protocol.AdmitParams{Token: token}, putToken(tx, call.Account, tokenKey(token), time.Unix(p.ExpiresAt, 0))
	})
}
