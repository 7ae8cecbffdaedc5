package doctor

import (
	"slices"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// secrecy says which of the user's own devices hold all chats back. Nothing is lost by that, so it never fails.
func (x exam) secrecy() Finding {
	const check = "secrecy"
	layers := []string{protocol.FeatureRatchet, protocol.FeaturePostQuantum, protocol.FeatureGroupRatchet}
	var others []string
	var own bool
	for _, cert := range x.State().Devices.Certificates {
		switch id := cert.ID(x.Network); {
		case !slices.ContainsFunc(layers, func(layer string) bool { return !cert.Declares(layer) }):
		case id == x.DeviceID:
			own = true
		default:
			others = append(others, string(id))
		}
	}
	const effect = "no chat of yours is post-quantum, and no group forward secret"
	finding := good(check, "none of your devices holds a chat back")
	switch {
	case others != nil:
		finding = good(check, "%s, because of %s: %s", effect, count(len(others), "older device", "older devices"), strings.Join(others, ", "))
		finding.Advice = "upgrading Godwit there mends that, once it and the first device have been online; `godwit device list` has the names"
	case own:
		finding = good(check, "%s, as this device's certificate is from before its upgrade", effect)
		finding.Advice = renew
	}
	return finding
}
