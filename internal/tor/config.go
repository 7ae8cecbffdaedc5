package tor

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// Config says how to run tor. Only Dir is required.
type Config struct {
	// Dir is tor's data directory. What it keeps there makes the next start quick.
	Dir string
	// Torrc names a file of extra lines, such as bridges. It is read at each start of tor.
	Torrc string
	// Proxy is a socks5, socks5h or http proxy through which tor connects.
	Proxy *url.URL
	Log   *slog.Logger
	// Changed is called after each change of State, from any goroutine.
	// It may call State, but must not block or call Close.
	Changed func()
}

// Files in the data directory.
const (
	portFile     = "control-port"
	cookieFile   = "control-cookie"
	defaultsFile = "torrc-defaults" // empty, in place of the system's
)

const maxTorrc = 1 << 20

// arguments returns tor's command line. The user's lines come on standard input. An option
// given here replaces theirs, and one that starts with a slash removes it.
func arguments(dir string) []string {
	return []string{
		"-f", "-",
		"--defaults-torrc", filepath.Join(dir, defaultsFile),
		"DataDirectory", dir,
		"CacheDirectory", dir,
		"DataDirectoryGroupReadable", "0",
		"CacheDirectoryGroupReadable", "0",
		"SocksPort", "127.0.0.1:auto ExtendedErrors",
		"ControlPort", "127.0.0.1:auto",
		"ControlPortWriteToFile", filepath.Join(dir, portFile),
		"CookieAuthentication", "1",
		"CookieAuthFile", filepath.Join(dir, cookieFile),
		"CookieAuthFileGroupReadable", "0",
		"/ControlSocket", "/HashedControlPassword", "/__HashedControlSessionPassword", "/SocksPolicy", "/User",
		"Log", "warn stdout",
		"SafeLogging", "1",
		"RunAsDaemon", "0",
		"DormantCanceledByStartup", "1",
		"__ReloadTorrcOnSIGHUP", "0",
		// Until its control connection owns it, tor stays off the network and watches this process.
		"DisableNetwork", "1",
		"__OwningControllerProcess", strconv.Itoa(os.Getpid()),
	}
}

// readTorrc returns the user's lines as tor wants them: UTF-8 with no BOM, ending in LF.
func readTorrc(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := wholefile.Read(path, maxTorrc)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the torrc file: %w", err)
	case bytes.IndexByte(text, 0) >= 0: // tor would silently stop reading there
		return nil, fmt.Errorf("the torrc file %s is not text: save it as UTF-8", path)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return append(bytes.ReplaceAll(text, []byte("\r"), []byte("\n")), '\n'), nil
}

// proxyOptions returns the arguments of SETCONF that make tor connect through proxy, in place
// of any proxy in the user's lines. This way the password is in no file and on no command line.
func proxyOptions(proxy *url.URL) (string, error) {
	if proxy == nil {
		return "", nil
	}
	address := func(port string) string { return quote(net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port))) }
	user := proxy.User.Username()
	password, _ := proxy.User.Password()
	const noOthers = " Socks4Proxy TCPProxy"
	switch proxy.Scheme {
	case "socks5", "socks5h":
		login := " Socks5ProxyUsername Socks5ProxyPassword"
		if user != "" {
			login = " Socks5ProxyUsername=" + quote(user) + " Socks5ProxyPassword=" + quote(password)
		}
		return noOthers + " HTTPSProxy Socks5Proxy=" + address("1080") + login, nil
	case "http":
		login := " HTTPSProxyAuthenticator"
		if user != "" {
			login += "=" + quote(user+":"+password)
		}
		return noOthers + " Socks5Proxy HTTPSProxy=" + address("80") + login, nil
	}
	return "", fmt.Errorf("tor cannot use a proxy of the kind %q: give a socks5, socks5h or http one", proxy.Scheme)
}
