package relay

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/relay/internal/hooks"
	"github.com/godwit-im/godwit/relay/internal/peer"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Errors that this package's errors match.
var (
	// ErrOptions is a setting that is malformed, or does not fit the data folder.
	ErrOptions = errors.New("bad relay setting")
	// ErrRunning means that another process has the data folder open.
	ErrRunning = relaystore.ErrLocked
	// ErrNoRelay means that no relay has ever run in the data folder.
	ErrNoRelay = errors.New("there is no relay in this folder")
	// ErrFormat means that the relay's store is damaged or from a newer version.
	ErrFormat = relaystore.ErrFormat
	// ErrJournalLost is the [ErrFormat] that [Salvage] gets past.
	ErrJournalLost = relaystore.ErrJournalLost
)

// Options set up a relay. Only DataDir is required.
type Options struct {
	// DataDir holds the relay's keys and everything that it stores.
	DataDir string
	// Database is the URL of a PostgreSQL database that holds them instead. Any
	// number of processes may then serve the relay, each with a DataDir of its own
	// and otherwise the same options.
	Database string
	// Name is what users see. The default is "Godwit relay".
	Name string

	// Listen is the HOST:PORT for clients; the default is 127.0.0.1:0. Port 0
	// picks a free port, and keeps it for later starts.
	Listen string
	// PeerListen is the HOST:PORT for other relays. The default is a free port,
	// also kept, on the host of Listen.
	PeerListen string
	// Advertise says what others dial, if that is not what the relay listens on.
	// Each is a HOST, a HOST:PORT or an https:// address, which may have a path,
	// for clients, whose host serves for other relays too; or a multiaddr for other
	// relays alone, such as /dns/relay.example.org/tcp/4201.
	Advertise []string
	// Onion publishes the relay as an onion service, through a tor of its own from
	// the PATH. If it has no other address, all that it dials goes through Tor too.
	// Torrc names a file of extra lines for that tor.
	Onion bool
	Torrc string

	// Domain gets a certificate from an ACME authority, and is what the relay
	// advertises unless Advertise is set. Email is given to the authority. ACME is
	// its directory, if not Let's Encrypt's, and ACMERoots a PEM file to trust it by.
	Domain, Email, ACME, ACMERoots string
	// CertFile and KeyFile hold the operator's own certificate instead, as PEM.
	CertFile, KeyFile string
	// TrustedProxies are the addresses or CIDR ranges whose X-Forwarded-For is believed.
	TrustedProxies []string
	// MetricsListen is a HOST:PORT for health checks and metrics, in plain HTTP.
	MetricsListen string

	// Registration says who may open an account: "link" (the default), "open" or "closed".
	Registration string
	// MaxAccounts is 0 for no limit.
	MaxAccounts int
	// VisitorsCreate lets accounts that live elsewhere create groups and channels.
	VisitorsCreate bool
	// Retention is how long messages are kept and delivered. The default is 30 days.
	Retention time.Duration
	// MaxUpload bounds one upload, UploadQuota an account's in a day, and
	// UploadSpace all that are stored. They are in bytes; 0 means the default.
	MaxUpload, UploadQuota, UploadSpace int64
	// Limits are the other bounds.
	Limits Limits

	// Network is fixed at the first start, by default to the open network.
	Network protocol.Network
	// NeoRPC is the Neo node through which any other network's registry is read.
	NeoRPC string
	// Peers are the links of relays to stay connected to.
	Peers []string
	// Allow, unless it is empty, names the only relays to deal with, and Deny
	// those never to deal with. Each is a relay ID or a relay link.
	Allow, Deny []string

	// Logger defaults to none. No key or message is ever logged.
	Logger *slog.Logger
	// Hooks are for this project's own tests.
	Hooks hooks.Hooks

	// host is set for an embedded relay.
	host *hostNetwork
}

func (o Options) embedded() bool { return o.host != nil }

type optionError struct{ error }

func (optionError) Is(target error) bool { return target == ErrOptions }
func (e optionError) Unwrap() error      { return e.error }

func badOption(format string, args ...any) error { return optionError{fmt.Errorf(format, args...)} }

// settings are options that have been checked, with their defaults filled in.
type settings struct {
	Options
	listen, peerListen hostPort
	advertised         advertised
	allow, deny        []protocol.RelayID
	peers              []link.Relay
	proxies            []netip.Prefix
	limits             hooks.Limits
}

type hostPort struct {
	host string
	port int
}

func (h hostPort) String() string { return net.JoinHostPort(h.host, strconv.Itoa(h.port)) }

func parseHostPort(text string) (hostPort, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	number, portErr := strconv.ParseUint(port, 10, 16)
	if err != nil || portErr != nil {
		return hostPort{}, badOption("%.80q is not a HOST:PORT, such as 127.0.0.1:4200", text)
	}
	return hostPort{host, int(number)}, nil
}

func (o Options) settings() (settings, error) {
	s := settings{Options: o, limits: hooks.DefaultLimits()}
	s.Name = cmp.Or(strings.TrimSpace(o.Name), "Godwit relay")
	s.Registration = cmp.Or(strings.ToLower(strings.TrimSpace(o.Registration)), protocol.RegistrationLink)
	s.Retention = cmp.Or(o.Retention, 30*24*time.Hour).Truncate(time.Second)
	s.NeoRPC = strings.TrimSpace(o.NeoRPC)
	s.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s.Database = strings.TrimSpace(o.Database)
	if err := o.Limits.apply(&s.limits); err != nil {
		return s, err
	}
	s.fillHooks()

	switch {
	case o.DataDir == "":
		return s, badOption("a relay needs a data folder")
	case protocol.CheckText("name", s.Name, protocol.MaxNameSize) != nil:
		return s, badOption("a relay's name is text of at most %d bytes", protocol.MaxNameSize)
	case s.Registration != protocol.RegistrationLink && s.Registration != protocol.RegistrationOpen && s.Registration != protocol.RegistrationClosed:
		return s, badOption("registration is link, open or closed, not %.80q", o.Registration)
	case s.Retention <= 0 || s.Retention > protocol.MaxRouteLife:
		return s, badOption("retention is from one second to 3,650 days")
	case o.MaxAccounts < 0 || min(o.MaxUpload, o.UploadQuota, o.UploadSpace) < 0:
		return s, badOption("a limit cannot be negative")
	}
	if o.Network != "" {
		if _, err := protocol.ParseNetwork(string(o.Network)); err != nil {
			return s, optionError{err}
		}
	}
	if o.Domain != "" && len(o.Advertise) == 0 {
		// The authority checks port 443, so that is where clients find the relay too.
		o.Advertise = []string{"https://" + strings.TrimSpace(o.Domain)}
	}
	var errs [6]error
	s.proxies, errs[5] = parseProxies(o.TrustedProxies)
	s.listen, errs[0] = parseHostPort(cmp.Or(o.Listen, "127.0.0.1:0"))
	s.peerListen, errs[1] = parseHostPort(cmp.Or(o.PeerListen, hostPort{host: s.listen.host}.String()))
	s.advertised, errs[2] = parseAdvertised(o.Advertise)
	s.allow, errs[3] = parseRelayIDs(o.Allow)
	s.deny, errs[4] = parseRelayIDs(o.Deny)
	for _, text := range o.Peers {
		l, err := link.ParseRelay(text, "")
		if err != nil {
			return s, badOption("a peer must be a relay link: %w", err)
		}
		s.peers = append(s.peers, l)
	}
	return s, protocol.First(errs[:]...)
}

func (s *settings) fillHooks() {
	h := &s.Hooks
	if h.Listen == nil {
		h.Listen = net.Listen
	}
	if h.Interfaces == nil {
		h.Interfaces = net.InterfaceAddrs
	}
	if h.Transport == nil {
		h.Transport = peer.New
	}
	if h.Now == nil {
		h.Now = time.Now
	}
	if h.Limits != nil {
		h.Limits(&s.limits)
	}
}

func parseProxies(texts []string) (prefixes []netip.Prefix, _ error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if ip, single := netip.ParseAddr(strings.TrimSpace(text)); single == nil {
			prefix, err = ip.Unmap().Prefix(ip.Unmap().BitLen())
		}
		if err != nil {
			return nil, badOption("a trusted proxy is an IP address or a range such as 10.0.0.0/8, not %.80q", text)
		}
		prefixes = append(prefixes, prefix)
	}
	return prefixes, nil
}

func parseRelayIDs(texts []string) ([]protocol.RelayID, error) {
	ids := make([]protocol.RelayID, len(texts))
	for i, text := range texts {
		if ids[i].UnmarshalText([]byte(strings.ToLower(strings.TrimSpace(text)))) == nil {
			continue
		}
		l, err := link.ParseRelay(text, "")
		if errors.Is(err, link.ErrNoLink) {
			return nil, badOption("%.80q is neither a relay ID (0x and 40 hex digits) nor a relay link", text)
		} else if err != nil {
			return nil, optionError{err}
		}
		ids[i] = l.Key.RelayID()
	}
	return ids, nil
}
