package api

import (
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/godwit-im/godwit/protocol"
)

// Past these numbers the oldest token stops working, and its holder signs in
// again. A WebSocket connection keeps its session regardless.
const (
	maxTokens           = 1 << 17
	maxTokensPerAccount = 256
)

// Session is who a caller has proved to be.
type Session struct {
	Account protocol.AccountID
	Mode    protocol.Mode
	// Device and Certificate are set in a device session. The certificate has
	// been verified, and its device was current at sign-in.
	Device      protocol.DeviceID
	Certificate protocol.Certificate
	// Resident says that this relay was the account's home at sign-in.
	Resident  bool
	ExpiresAt int64
}

type session struct {
	Session
	origin  string
	token   tokenHash
	revoked atomic.Bool
}

// tokenHash keeps the time that a lookup takes from saying anything of a token.
type tokenHash [sha256.Size]byte

func (s *session) valid(now time.Time) bool {
	return s != nil && !s.revoked.Load() && now.Unix() < s.ExpiresAt
}

type sessions struct {
	mu        sync.Mutex
	byToken   *simplelru.LRU[tokenHash, *session]
	byAccount map[protocol.AccountID][]*session
}

func newSessions() *sessions {
	s := &sessions{byAccount: map[protocol.AccountID][]*session{}}
	s.byToken, _ = simplelru.NewLRU(maxTokens, func(_ tokenHash, old *session) { // fails only without a size
		s.byAccount[old.Account] = slices.DeleteFunc(s.byAccount[old.Account], func(other *session) bool { return other == old })
		if len(s.byAccount[old.Account]) == 0 {
			delete(s.byAccount, old.Account)
		}
	})
	return s
}

func (s *sessions) add(sess *session, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, oldest, ok := s.byToken.GetOldest(); ok && !oldest.valid(now); _, oldest, ok = s.byToken.GetOldest() {
		s.byToken.RemoveOldest()
	}
	if own := s.byAccount[sess.Account]; len(own) >= maxTokensPerAccount {
		s.byToken.Remove(own[0].token)
	}
	s.byToken.Remove(sess.token)
	s.byToken.Add(sess.token, sess)
	s.byAccount[sess.Account] = append(s.byAccount[sess.Account], sess)
}

func (s *sessions) find(token tokenHash) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	sess, _ := s.byToken.Get(token)
	return sess
}

func (s *sessions) remove(token tokenHash) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byToken.Remove(token)
}

func (s *sessions) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byToken.Purge()
}

// MayBind refuses to go on with a sign-in that the caller's WebSocket
// connection could not take: its session has ended, or is someone else's. mode
// and device may be empty if they are not yet known.
func (c *Call) MayBind(account protocol.AccountID, mode protocol.Mode, device protocol.DeviceID) error {
	if c.conn == nil {
		return nil
	}
	switch old := c.conn.session.Load(); {
	case old == nil:
	case !old.valid(c.server.cfg.Now()):
		return protocol.Errorf(protocol.Unauthorized, "this connection's session has ended; connect again")
	case old.Account != account || mode != "" && (old.Mode != mode || old.Device != device):
		return protocol.Errorf(protocol.Forbidden, "this connection is bound to another account, device or mode")
	}
	return nil
}

// SignIn starts a session, and binds the caller's connection to it. A device's
// connection gets the notifications of its account from then on.
func (c *Call) SignIn(identity Session) (protocol.Credentials, error) {
	token := protocol.Random(32).String()
	sess := &session{Session: identity, origin: c.Origin, token: sha256.Sum256([]byte(token))}
	if err := c.server.share(c.ctx, sess); err != nil {
		return protocol.Credentials{}, err
	}
	c.started = sess
	if c.conn != nil {
		c.conn.binding.Lock()
		defer c.conn.binding.Unlock()
		if err := c.MayBind(identity.Account, identity.Mode, identity.Device); err != nil {
			return protocol.Credentials{}, err
		}
		c.bound = c.conn.session.Swap(sess) == nil
		if c.bound {
			c.conn.hold(true)
			c.server.unsigned.Add(-1)
		}
		if identity.Mode == protocol.DeviceMode {
			c.server.hub.join(c.conn, AccountTopic(identity.Account))
			c.server.hub.join(c.conn, Everyone)
		}
		if identity.Mode == protocol.DeviceMode && identity.Resident {
			c.server.hub.join(c.conn, Residents)
		}
	}
	c.server.sessions.add(sess, c.server.cfg.Now())
	return protocol.Credentials{Token: token, Mode: identity.Mode, ExpiresAt: identity.ExpiresAt}, nil
}

// SignOut ends the session that this call started.
func (c *Call) SignOut() { c.started.revoked.Store(true) }

// accountSessions returns an account's live sessions in this process.
func (s *Server) accountSessions(account protocol.AccountID) []*session {
	s.sessions.mu.Lock()
	found := slices.Clone(s.sessions.byAccount[account])
	s.sessions.mu.Unlock()
	for _, c := range s.hub.members(AccountTopic(account)) {
		found = append(found, c.session.Load())
	}
	now := s.cfg.Now()
	return slices.DeleteFunc(found, func(sess *session) bool { return !sess.valid(now) })
}

// DevicesSignedIn lists, by account, the devices with a live session in this process.
func (s *Server) DevicesSignedIn() map[protocol.AccountID][]protocol.DeviceID {
	s.sessions.mu.Lock()
	all := s.sessions.byToken.Values()
	s.sessions.mu.Unlock()
	// A connection's session can outlast its token.
	s.each(func(c *conn) { all = append(all, c.session.Load()) })
	devices, now := map[protocol.AccountID][]protocol.DeviceID{}, s.cfg.Now()
	for _, sess := range all {
		if sess.valid(now) && sess.Mode == protocol.DeviceMode && !slices.Contains(devices[sess.Account], sess.Device) {
			devices[sess.Account] = append(devices[sess.Account], sess.Device)
		}
	}
	return devices
}
