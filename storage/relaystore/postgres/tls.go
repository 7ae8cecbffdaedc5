package postgres

import (
	"crypto/tls"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// requireTLS makes verify-full the default sslmode for hosts on other machines, as the relay's keys
// cross the connection. PostgreSQL's own default checks no certificate, and falls back to plain
// text. It reports whether it changed anything.
func requireTLS(config *pgconn.Config, url string) (changed bool) {
	if strings.Contains(url, "sslmode") || os.Getenv("PGSSLMODE") != "" {
		return false
	}
	verify := func(host string, c *tls.Config) {
		if c != nil && !isLocal(host) {
			c.InsecureSkipVerify, c.ServerName, changed = false, host, true
		}
	}
	verify(config.Host, config.TLSConfig)
	config.Fallbacks = slices.DeleteFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool {
		return f.TLSConfig == nil && !isLocal(f.Host)
	})
	for _, f := range config.Fallbacks {
		verify(f.Host, f.TLSConfig)
	}
	return changed
}

func isLocal(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	ip, _ := netip.ParseAddr(host)
	return network == "unix" || strings.EqualFold(host, "localhost") || ip.IsLoopback()
}
