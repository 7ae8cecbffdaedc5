package account

import (
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

// Apply returns a device's next certificate, signed by the device and not yet by the account.
// Every certificate starts here, whichever device holds the account key.
func Apply(n protocol.Network, account protocol.PublicKey, device *protocol.Device, now time.Time) protocol.Doc {
	// It starts a little early, so that it is valid for parties whose clocks are behind.
	start := now.Add(-2 * protocol.ClockTolerance)
	body := protocol.MustEncode(protocol.CertificateBody{
		DeviceIdentity: device.Identity(n.Account(neo.PublicKey(account).ScriptHash())),
		AccountKey:     account, NotBefore: start.Unix(), ExpiresAt: start.Add(life).Unix(), Features: device.Features,
	})
	doc := body.With("$type", protocol.MustEncode(protocol.TypeCertificate)).Without("account_signature")
	return n.Sign(doc, device, "device_signature", "account_signature")
}

// Countersign completes what [Apply] made, if that is a certificate of this account and valid now.
func (s *Self) Countersign(application protocol.Doc) (cert protocol.Certificate, _ error) {
	key := s.HeldKey()
	if key == nil {
		return cert, ErrNoKey
	}
	if !application.IsObject() {
		return cert, protocol.Errorf(protocol.BadRequest, "it is not a certificate")
	}
	if err := cert.UnmarshalJSON(s.Network.Sign(application, key, "account_signature")); err != nil {
		return cert, err
	}
	return cert, protocol.First(
		protocol.Require(cert.Account == s.Account, "the certificate is for another account"),
		cert.Verify(s.Network),
		protocol.Require(cert.ValidAt(s.Now()), "the certificate is not valid now; one of the two clocks is wrong"),
		protocol.Require(cert.ExpiresAt-cert.NotBefore <= int64(life/time.Second), "the certificate lasts more than 365 days"),
	)
}

// RenewalDue reports whether a certificate is so near its end that it is to be replaced.
func RenewalDue(cert protocol.Certificate, now time.Time) bool {
	return cert.ExpiresAt < now.Add(renewWithin).Unix()
}
