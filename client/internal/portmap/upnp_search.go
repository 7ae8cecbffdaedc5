package portmap

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/huin/goupnp"
	"github.com/huin/goupnp/soap"
	"golang.org/x/net/ipv4"
)

const (
	searchRepeat   = 700 * time.Millisecond
	requestTimeout = 3 * time.Second
	maxDocument    = 1 << 20
)

var ssdpGroup = netip.MustParseAddrPort("239.255.255.250:1900")

func findUPnP(ctx context.Context, way route) router {
	location := locate(ctx, way)
	if location == nil {
		return nil
	}
	client := http.Client{Transport: newGatewayTransport(way.gateway), Timeout: requestTimeout}
	device, err := describe(ctx, &client, location)
	if err != nil {
		return nil
	}
	// A router may list a connection for each kind of line, of which one is in use.
	var first router
	for _, service := range connections(device) {
		r := &upnpRouter{
			soap:    &soap.SOAPClient{EndpointURL: service.ControlURL.URL, HTTPClient: client},
			service: service.ServiceType,
			local:   way.local,
		}
		if ip, err := r.outside(ctx); err == nil && !ip.IsUnspecified() {
			return r
		}
		if first == nil {
			first = r
		}
	}
	return first
}

// locate searches by SSDP until the gateway says where its description is, or ctx ends. goupnp's own
// search would believe any host, always wait out its time, and print malformed answers to stderr.
func locate(ctx context.Context, way route) *url.URL {
	conn, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(way.local, 0)))
	if err != nil {
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = ipv4.NewPacketConn(conn).SetMulticastInterface(way.iface) // the search by unicast remains
	buf := make([]byte, 2048)
	for ctx.Err() == nil {
		// A firewall on this computer lets in the answer only if the gateway was also asked directly.
		for _, to := range []netip.AddrPort{netip.AddrPortFrom(way.gateway, ssdpGroup.Port()), ssdpGroup} {
			for _, version := range []int{1, 2} {
				_, _ = conn.WriteToUDPAddrPort(fmt.Appendf(nil, "M-SEARCH * HTTP/1.1\r\nHOST: %s\r\n"+
					"MAN: \"ssdp:discover\"\r\nMX: 1\r\n"+
					"ST: urn:schemas-upnp-org:device:InternetGatewayDevice:%d\r\n\r\n", to, version), to)
			}
		}
		next := time.Now().Add(searchRepeat)
		_ = conn.SetReadDeadline(next)
		for ctx.Err() == nil && time.Now().Before(next) {
			n, from, err := conn.ReadFromUDPAddrPort(buf)
			if err != nil || from.Addr().Unmap() != way.gateway {
				continue
			}
			if location := parseLocation(buf[:n]); location != nil {
				return location
			}
		}
	}
	return nil
}

// parseLocation returns the address in a gateway device's answer to a search, or nil.
func parseLocation(packet []byte) *url.URL {
	answer, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(packet)), nil)
	if err != nil {
		return nil
	}
	defer answer.Body.Close()
	location, err := answer.Location()
	if err != nil || answer.StatusCode != http.StatusOK || !strings.Contains(answer.Header.Get("ST"), ":InternetGatewayDevice:") {
		return nil
	}
	return location
}

func describe(ctx context.Context, client *http.Client, location *url.URL) (*goupnp.Device, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	answer, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	decoder := xml.NewDecoder(answer.Body)
	decoder.DefaultSpace = goupnp.DeviceXMLNamespace
	// What matters here is ASCII, whichever encoding the router declares.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var root goupnp.RootDevice
	if err := decoder.Decode(&root); err != nil {
		return nil, err
	}
	base, err := location.Parse(strings.TrimSpace(root.URLBaseStr))
	if err != nil {
		return nil, err
	}
	root.SetURLBase(base)
	return &root.Device, nil
}

// connections returns the services of a device that map ports.
func connections(device *goupnp.Device) []*goupnp.Service {
	var all []*goupnp.Service
	for _, name := range []string{"WANIPConnection:2", "WANIPConnection:1", "WANPPPConnection:1"} {
		all = append(all, device.FindService("urn:schemas-upnp-org:service:"+name)...)
	}
	return all
}

// gatewayTransport takes every request to the gateway, whatever host the router's documents name,
// and never through a proxy. It bounds the size of answers.
type gatewayTransport struct{ direct *http.Transport }

func newGatewayTransport(gateway netip.Addr) gatewayTransport {
	return gatewayTransport{&http.Transport{
		DisableKeepAlives:   true,
		TLSHandshakeTimeout: requestTimeout,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			dialer := net.Dialer{Timeout: requestTimeout}
			return dialer.DialContext(ctx, network, net.JoinHostPort(gateway.String(), port))
		},
	}}
}

func (t gatewayTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := t.direct.RoundTrip(request)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxDocument)
	}
	return answer, err
}
