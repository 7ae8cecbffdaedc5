package accounts

import (
	"context"
	"crypto/sha256"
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
	TokenSize = 16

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

// Retire stops a relay taking accounts, and shows the notice to those it has.
// The zero notice undoes that.
func Retire(ctx context.Context, store relaystore.Store, notice protocol.Retirement) error {
	return store.Update(ctx, []string{routes.SharedScope}, func(tx relaystore.Tx) error {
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
	return info, errors.Join(err1, err2, err3)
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

func tokenKey(token []byte) string {
	hash := sha256.Sum256(token)
	return string(hash[:])
}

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

func (s *Service) invite(ctx context.Context, call *api.Call, p protocol.TokenParams) (protocol.AdmitParams, error) {
	if now := s.Now(); p.ExpiresAt <= now.Unix() || p.ExpiresAt > now.Add(maxTokenLife).Unix() {
		return protocol.AdmitParams{}, protocol.Errorf(protocol.BadRequest, "expires_at must be in the next 366 days")
	}
	token := protocol.Random(TokenSize)
	return core.Update(ctx, s.Store, routes.Scopes(call.Account), func(tx relaystore.Tx) (none protocol.AdmitParams, _ error) {
		if err := s.directory.RequireHome(tx, call.Account); err != nil {
			return none, err
		}
		prefix := string(call.Account) + "/"
		open, err1 := tokenIndex.Scan(tx, relaystore.Keys{Prefix: prefix})
		notice, err2 := Retirement(tx)
		suspended, err3 := Suspended(tx, call.Account)
		switch err := errors.Join(err1, err2, err3); {
		case err != nil:
			return none, err
		case suspended:
			return none, errSuspended
		case !notice.IsZero():
			return none, errRetiring
		case s.cfg.Registration == protocol.RegistrationClosed:
			return none, errClosed
		case s.cfg.Registration == protocol.RegistrationOpen:
			return none, nil
		case len(open) >= maxOpenTokens:
			return none, protocol.Errorf(protocol.RateLimited, "an account has at most %d unused links that admit someone", maxOpenTokens)
		}
		expires := time.Unix(p.ExpiresAt, 0)
		return protocol.AdmitParams{Token: token}, errors.Join(
			tokens.PutUntil(tx, tokenKey(token), call.Account, expires),
			tokenIndex.PutUntil(tx, prefix+tokenKey(token), protocol.None{}, expires),
		)
	})
}
