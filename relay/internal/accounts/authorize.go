package accounts

import (
	"crypto/sha256"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// Authorize refuses a sender whose credential, or lack of one, does not let it
// reach the account to, whose record is given.
func (d *Directory) Authorize(auth protocol.Authorization, from, to protocol.AccountID, account Account) error {
	if auth.IsZero() {
		if !account.Discoverable {
			return protocol.Errorf(protocol.Forbidden, "the account can be reached only with a grant or an invite")
		}
		return nil
	}
	now := d.Now()
	if grant := auth.Grant; !grant.IsZero() && grant.Grantor == to && grant.Grantee == from && d.endorsed(grant, account, now) {
		return nil
	}
	return auth.Verify(d.Network, from, to, account.Current(now), now)
}

// AlreadyVerified reports whether [Directory.Authorize] is likely to need no signature check for a credential.
func (d *Directory) AlreadyVerified(auth protocol.Authorization) bool {
	return auth.IsZero() || !auth.Grant.IsZero() && d.endorsers.Contains(sha256.Sum256(auth.Grant.JSON()))
}

// endorsed reports whether a grant is in force and signed by a current device. The same grant comes
// with each of a contact's messages, so the device whose signature has verified is remembered. A
// device's ID is a hash of its account and keys, so it stands for the same signer for ever.
func (d *Directory) endorsed(grant protocol.Grant, account Account, now time.Time) bool {
	hash := sha256.Sum256(grant.JSON())
	if id, ok := d.endorsers.Get(hash); ok && account.IsCurrent(id, now) {
		return !grant.Expired(now)
	}
	for id, cert := range account.Current(now) {
		if grant.Verify(d.Network, protocol.Devices{id: cert}, now) == nil {
			d.endorsers.Add(hash, id)
			return true
		}
	}
	return false
}
