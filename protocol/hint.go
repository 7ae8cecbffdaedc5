package protocol

import (
	"slices"
	"strings"
)

// MaxHintEndpoints bounds the addresses in a [RelayHint].
const MaxHintEndpoints = 8

// RelayHint is enough to reach and authenticate a relay.
type RelayHint struct {
	Key      PublicKey `json:"public_key"`
	Endpoint string    `json:"endpoint,omitzero"` // its HTTPS base address
	// Others are more addresses of the same relay.
	Others []string `json:"other_endpoints,omitempty"`
}

// NewRelayHint returns a hint with as many of the endpoints as one may hold, and none twice.
func NewRelayHint(key PublicKey, endpoints ...string) RelayHint {
	h := RelayHint{Key: key}
	for _, endpoint := range endpoints {
		switch {
		case h.Endpoint == "":
			h.Endpoint = endpoint
		case endpoint != "" && len(h.Others)+1 < MaxHintEndpoints && !slices.Contains(h.Endpoints(), endpoint):
			h.Others = append(h.Others, endpoint)
		}
	}
	return h
}

// IsZero reports whether there is no hint.
func (h RelayHint) IsZero() bool { return h.Key == PublicKey{} && h.Endpoint == "" }

// Equal reports whether two hints have the same key and addresses.
func (h RelayHint) Equal(other RelayHint) bool {
	return h.Key == other.Key && slices.Equal(h.Endpoints(), other.Endpoints())
}

// Endpoints returns all the addresses.
func (h RelayHint) Endpoints() []string {
	if h.Endpoint == "" {
		return nil
	}
	return append([]string{h.Endpoint}, h.Others...)
}

// Check implements [Checker].
func (h RelayHint) Check() error {
	for _, endpoint := range h.Endpoints() {
		if err := First(Require(strings.HasPrefix(endpoint, "https://"), "endpoint must be HTTPS"), CheckEndpoint(endpoint)); err != nil {
			return err
		}
	}
	return Require(len(h.Others) < MaxHintEndpoints, "a relay's hint has too many endpoints")
}
