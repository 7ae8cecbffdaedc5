package groups

import (
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

// AllSecrets returns every key that a profile holds for a group, of whatever kind.
func AllSecrets(tx *profile.Tx, id group.ID) []protocol.Key32 {
	g, _ := Get(tx, id)
	all := g.Keys
	for _, secret := range clientSecrets.Scan(tx, profile.Range{}) {
		all = append(all, secret)
	}
	for _, e := range epochs.Scan(tx, profile.Range{}) {
		for _, secret := range []*protocol.Key32{e.Relay, e.Secret} {
			if secret != nil {
				all = append(all, *secret)
			}
		}
	}
	return all
}

// LoseKeys makes a profile lose its member keys and client secrets for a group.
func LoseKeys(tx *profile.Tx, id group.ID) {
	g, _ := Get(tx, id)
	g.Keys = nil
	records.Put(tx, keyOf(tx, id), g.Record)
	clientSecrets.Clear(tx, keyOf(tx, id))
}

// CurrentSecret returns the epoch that a profile has reached, and its application secret.
func CurrentSecret(tx *profile.Tx, id group.ID) (int64, protocol.Key32) {
	g, _ := Get(tx, id)
	return g.Chain.Epoch, *epochAt(tx, id, g.Chain.Epoch).Secret
}

// KnowsClientSecret reports whether the keys that a profile holds open the client secret in use in g:
// it has that secret, or the member key to which the secret is sealed.
func KnowsClientSecret(tx *profile.Tx, g Group, account protocol.AccountID) bool {
	own, _ := Get(tx, g.ID)
	_, hasSecret := clientSecret(tx, g.ID, g.Chain.Commitment)
	_, hasKey := own.privateKey(g.Chain.Members[account].Key)
	return hasSecret || hasKey
}

// VerifyKeyRequest checks a key request with this device state, as from sender.
func VerifyKeyRequest(network protocol.Network, devices protocol.DeviceState, sender group.Sender) error {
	return keyRequest{Devices: devices}.verify(network, sender)
}

// ForgetKeyRequests drops what a profile knows of a group's key requests.
func ForgetKeyRequests(tx *profile.Tx, id group.ID) {
	g, _ := Get(tx, id)
	g.KeyRequests = nil
	rosters.Put(tx, keyOf(tx, id), g.Roster)
}

// ForgetSettings leaves a group as a version without settings would have stored it.
func ForgetSettings(tx *profile.Tx, id group.ID) {
	g, _ := Get(tx, id)
	g.SettingsRead, g.Chain.Settings = false, group.Settings{}
	records.Put(tx, keyOf(tx, id), g.Record)
	rosters.Put(tx, keyOf(tx, id), g.Roster)
}
