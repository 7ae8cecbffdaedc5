package contacts

import (
	"cmp"
	"context"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

const (
	defaultInviteLife = 7 * 24 * time.Hour
	maxInviteLife     = 365 * 24 * time.Hour
)

// NewInvite signs an invite that lasts for life, or a week if that is 0. With admit, it also lets
// one newcomer open an account on the home relay, which must then answer.
func NewInvite(ctx context.Context, self *account.Self, life time.Duration, admit bool) (link.Invite, error) {
	life = cmp.Or(life, defaultInviteLife)
	s, expires := self.State(), self.Now().Add(life).Truncate(time.Second)
	switch {
	case life < time.Second || life > maxInviteLife:
		return link.Invite{}, fault.New(fault.BadInput, "an invite lasts from one second to 365 days")
	case s.Home.ID == "":
		return link.Invite{}, account.ErrNotEstablished
	}
	signed, err := protocol.NewInvite(self.Network, self.Device, self.Account, expires)
	invite := link.Invite{Relay: link.Relay{Network: self.Network, RelayHint: s.Home.Hint()}, Invite: signed, Name: s.Name}
	if err == nil && admit {
		invite.Relay.Token, err = newcomerToken(ctx, self, expires)
	}
	if err == nil && s.Home.Embedded && expires.After(s.InvitesUntil) {
		err = self.Update(func(s *account.State) { s.InvitesUntil = expires })
	}
	return invite, err
}

func newcomerToken(ctx context.Context, self *account.Self, expires time.Time) ([]byte, error) {
	conn, err := self.HomeConn(ctx)
	if err != nil || !conn.Descriptor.Has(protocol.CapAdmission) {
		return nil, err
	}
	result, err := session.Call[protocol.AdmitParams](ctx, conn, protocol.AccountInvite, protocol.TokenParams{ExpiresAt: expires.Unix()})
	return result.Token, err
}
