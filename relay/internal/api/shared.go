package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// When several processes serve a relay, sessions are also kept in the store, and
// each process's own are a cache of those.
const (
	sharedSessions = relaystore.Table[sharedSession]("sessions") // by token hash
	indexed        = relaystore.Table[string]("session index")   // by account and token hash: the device, if any
)

type sharedSession struct {
	Account     protocol.AccountID   `json:"account"`
	Mode        protocol.Mode        `json:"mode"`
	Device      protocol.DeviceID    `json:"device,omitzero"`
	Certificate protocol.Certificate `json:"certificate,omitzero"`
	Resident    bool                 `json:"resident,omitzero"`
	ExpiresAt   int64                `json:"expires_at"`
	Origin      string               `json:"origin"`
}

func sessionsOf(account protocol.AccountID) relaystore.Keys {
	return relaystore.Keys{Prefix: string(account) + "/"}
}

func (s *Server) share(ctx context.Context, sess *session) error {
	if s.cfg.Shared == nil {
		return nil
	}
	key, expires := string(sess.token[:]), time.Unix(sess.ExpiresAt, 0)
	return s.cfg.Shared.Update(ctx, []string{string(sess.Account)}, func(tx relaystore.Tx) error {
		own, err := indexed.Scan(tx, sessionsOf(sess.Account))
		if len(own) >= maxTokensPerAccount {
			err = unshare(tx, sess.Account, own[0].Key)
		}
		return errors.Join(err,
			indexed.PutUntil(tx, sessionsOf(sess.Account).Prefix+key, string(sess.Device), expires),
			sharedSessions.PutUntil(tx, key, sharedSession{
				sess.Account, sess.Mode, sess.Device, sess.Certificate, sess.Resident, sess.ExpiresAt, sess.origin,
			}, expires))
	})
}

func unshare(tx relaystore.Tx, account protocol.AccountID, indexKey string) error {
	return errors.Join(indexed.Delete(tx, indexKey), sharedSessions.Delete(tx, indexKey[len(sessionsOf(account).Prefix):]))
}

// unshareDevices drops the stored sessions of some devices, or all of the account's if devices is nil.
func unshareDevices(tx relaystore.Tx, account protocol.AccountID, devices []protocol.DeviceID) error {
	own, err := indexed.Scan(tx, sessionsOf(account))
	for _, o := range own {
		if devices == nil || slices.Contains(devices, protocol.DeviceID(o.Value)) {
			err = errors.Join(err, unshare(tx, account, o.Key))
		}
	}
	return err
}

// session returns the session of a request's one token, or nil.
func (s *Server) session(ctx context.Context, call *Call, tokens []string) (*session, error) {
	if len(tokens) != 1 {
		return nil, nil
	}
	hash := tokenHash(sha256.Sum256([]byte(tokens[0])))
	sess := s.sessions.find(hash)
	if sess == nil && s.cfg.Shared != nil {
		var err error
		err = s.anonymous.Take(call.address)
		if err == nil {
			sess, err = s.adopt(ctx, hash)
		}
		if err != nil {
			return nil, err
		}
	}
	if sess == nil || sess.origin != call.Origin {
		return nil, nil
	}
	return sess, nil
}

// adopt caches a session that another process started.
func (s *Server) adopt(ctx context.Context, hash tokenHash) (*session, error) {
	var stored sharedSession
	var found bool
	read := func(r relaystore.Reader) (err error) {
		stored, found, err = sharedSessions.Get(r, string(hash[:]))
		return err
	}
	if err := s.cfg.Shared.View(ctx, read); err != nil || !found {
		return nil, err
	}
	sess := &session{origin: stored.Origin, token: hash, Session: Session{
		stored.Account, stored.Mode, stored.Device, stored.Certificate, stored.Resident, stored.ExpiresAt,
	}}
	s.sessions.add(sess, s.cfg.Now())
	// A revocation between the read and now found nothing here to end.
	if err := s.cfg.Shared.View(ctx, read); err != nil || !found {
		s.sessions.remove(hash)
		return nil, err
	}
	return sess, nil
}

// SignedIn lists the devices of an account that have a session in any process.
func (s *Server) SignedIn(r relaystore.Reader, account protocol.AccountID) ([]protocol.DeviceID, error) {
	devices := []protocol.DeviceID{""}
	for _, sess := range s.accountSessions(account) {
		devices = append(devices, sess.Device)
	}
	stored, err := indexed.Scan(r, sessionsOf(account))
	for _, o := range stored {
		devices = append(devices, protocol.DeviceID(o.Value))
	}
	slices.Sort(devices)
	return slices.Compact(devices)[1:], err
}

// forgetAll follows lost wake-ups, among which may have been revocations and
// notifications. Tokens are read from the store again, and connected clients
// sign in and catch up.
func (s *Server) forgetAll() {
	s.sessions.clear()
	s.each((*conn).cut)
}
