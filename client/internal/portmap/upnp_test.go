package portmap

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/huin/goupnp/soap"
)

// oldRouter has the habits of routers other than miniupnpd: it cannot time a lease, hands any port
// to whoever asks last, and tells its outside address even if that is private.
type oldRouter struct {
	sync.Mutex
	outside string
	ports   map[string]addArgs
	adds    int
}

func (o *oldRouter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.Lock()
	defer o.Unlock()
	var request struct {
		Body struct {
			Args addArgs `xml:",any"`
		}
	}
	if err := xml.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	args, body := request.Body.Args, "<R/>"
	fault := func(code int) {
		w.WriteHeader(http.StatusInternalServerError)
		body = fmt.Sprintf("<s:Fault><detail><UPnPError><errorCode>%d</errorCode></UPnPError></detail></s:Fault>", code)
	}
	entry, mapped := o.ports[args.NewExternalPort]
	switch _, action, _ := strings.Cut(strings.Trim(r.Header.Get("SOAPAction"), `"`), "#"); {
	case action == "GetExternalIPAddress":
		body = "<R><NewExternalIPAddress>" + o.outside + "</NewExternalIPAddress></R>"
	case action == "AddPortMapping" && args.NewLeaseDuration != "0":
		fault(725)
	case action == "AddPortMapping":
		o.ports[args.NewExternalPort] = args
		o.adds++
	case !mapped:
		fault(714)
	case action == "DeletePortMapping":
		delete(o.ports, args.NewExternalPort)
	default:
		body = fmt.Sprintf("<R><NewInternalPort>%s</NewInternalPort><NewInternalClient>%s</NewInternalClient></R>",
			entry.NewInternalPort, entry.NewInternalClient)
	}
	_, _ = fmt.Fprintf(w, `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>%s</s:Body></s:Envelope>`, body)
}

var neighbours = addArgs{NewInternalClient: "192.168.1.3", NewInternalPort: "47001"}

func startOldRouter(t *testing.T) (*oldRouter, *upnpRouter, *keeper) {
	old := &oldRouter{outside: "11.22.33.2", ports: map[string]addArgs{}}
	server := httptest.NewServer(old)
	t.Cleanup(server.Close)
	control, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	// The router names another host, as a faulty one might. The request must still go to the gateway.
	control.Host = "127.0.0.2:" + control.Port()
	client := http.Client{Transport: newGatewayTransport(netip.MustParseAddr("127.0.0.1"))}
	r := &upnpRouter{soap: &soap.SOAPClient{EndpointURL: *control, HTTPClient: client}, local: netip.MustParseAddr("192.168.1.2")}
	return old, r, &keeper{want: mapping{47001, 47001, time.Hour}}
}

func mustMap(t *testing.T, k *keeper, r router, want string) {
	t.Helper()
	if got, _, err := k.mapOn(t.Context(), r); err != nil || got.String() != want {
		t.Fatalf("mapped %v, %v; want %s", got, err, want)
	}
}

func TestAnotherComputersPortIsLeftAlone(t *testing.T) {
	old, r, k := startOldRouter(t)
	old.ports["47001"] = neighbours
	mustMap(t, k, r, "11.22.33.2:49034")
	if old.ports["47001"] != neighbours {
		t.Error("the neighbour lost its port")
	}

	delete(old.ports, "47001")
	mustMap(t, k, r, "11.22.33.2:49034")
	if old.adds != 1 {
		t.Errorf("the port was asked for %d times, want 1", old.adds)
	}

	old.ports["49034"] = neighbours
	k.release(t.Context())
	if old.ports["49034"] != neighbours {
		t.Error("the neighbour's mapping was removed")
	}
}

func TestLosingThePublicAddressRemovesTheMapping(t *testing.T) {
	for _, outside := range []string{"192.168.0.2", "100.64.1.2", "0.0.0.0", "", "\u009b2J", "2a00::1"} {
		old, r, k := startOldRouter(t)
		mustMap(t, k, r, "11.22.33.2:47001")
		old.outside = outside
		_, _, err := k.mapOn(t.Context(), r)
		if !errors.Is(err, ErrNotPublic) || strings.Contains(err.Error(), "\u009b") || len(old.ports) != 0 {
			t.Errorf("at %q: %v, with the mappings %v", outside, err, old.ports)
		}
	}
}

func TestParseLocation(t *testing.T) {
	const gateway = "st: urn:schemas-upnp-org:device:InternetGatewayDevice:1\r\n"
	const location = "Location: http://192.168.1.1:5000/root.xml\r\n"
	for packet, want := range map[string]bool{
		"HTTP/1.1 200 OK\r\n" + gateway + location + "\r\n":               true,
		"HTTP/1.1 500 No\r\n" + gateway + location + "\r\n":               false,
		"HTTP/1.1 200 OK\r\n" + gateway + "\r\n":                          false,
		"HTTP/1.1 200 OK\r\nST: upnp:mediaserver\r\n" + location + "\r\n": false,
		"\x00\xff": false,
		"":         false,
	} {
		if got := parseLocation([]byte(packet)); (got != nil) != want {
			t.Errorf("%q gave %v", packet, got)
		}
	}
}
