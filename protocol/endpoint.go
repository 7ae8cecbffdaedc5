package protocol

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// BasePath is where Godwit relays serve the client API.
const BasePath = "/meshline/v1"

const maxEndpointSize = 512

// CheckEndpoint holds an address to the rules for a relay's https:// or wss:// endpoint.
func CheckEndpoint(endpoint string) error {
	_, err := Origin(endpoint)
	return err
}

// Origin returns the origin that sessions and sign-in proofs at an endpoint are bound to.
func Origin(endpoint string) (string, error) {
	bad := Errorf(BadRequest, "an endpoint is an https:// or wss:// address with a host and no user, query or fragment")
	if len(endpoint) > maxEndpointSize || strings.ContainsAny(endpoint, `?#\`) || strings.ContainsFunc(endpoint, unicode.IsSpace) ||
		!strings.HasPrefix(endpoint, "https://") && !strings.HasPrefix(endpoint, "wss://") {
		return "", bad
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.User != nil {
		return "", bad
	}
	host, ok := originHost(u.Hostname())
	if !ok {
		return "", bad
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return "", bad
		}
		if port != 443 {
			host += ":" + strconv.FormatUint(port, 10)
		}
	}
	return "https://" + host, nil
}

func originHost(host string) (string, bool) {
	addr, err := netip.ParseAddr(host)
	switch {
	case err != nil:
		name, err := idna.Lookup.ToASCII(host)
		return name, err == nil && strings.Trim(name, ".") != ""
	case addr.Is4():
		return addr.String(), true
	case addr.Is4In6(): // netip would print the last four bytes dotted
		b := addr.As16()
		return fmt.Sprintf("[::ffff:%x:%x]", binary.BigEndian.Uint16(b[12:]), binary.BigEndian.Uint16(b[14:])), true
	}
	return "[" + addr.String() + "]", addr.Zone() == ""
}

// MethodURL returns the address of a method under an HTTPS endpoint.
func MethodURL(endpoint, method string) string {
	return strings.TrimSuffix(endpoint, "/") + "/" + strings.ReplaceAll(method, ".", "/")
}
