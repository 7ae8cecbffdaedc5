// Package settings reads and changes the user's one settings file, in TOML.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/godwit-im/godwit/internal/wholefile"
)

// version is the file's format. A file written by hand may leave it out.
const version = "1"

// Settings is the file's contents, with the defaults for what it leaves out.
type Settings struct {
	Theme            string // one of [Choices], or a key of Themes
	Keymap           string
	Layout           string
	ChatList         bool // whether the list stands beside the chat
	Mouse            bool
	TimeFormat       string
	Notifications    string
	NotificationText bool     // whether a notification quotes the message
	NotifyCommand    []string // a program and its arguments
	Keywords         []string // words that count as mentions
	Markdown         bool     // whether text with Markdown in it is sent as Markdown
	Images           string
	Downloads        string // a folder; like Torrc and NotifyCommand's program, it is yet to be expanded
	FetchFiles       bool   // whether small files are fetched in the background
	MemberRequests   bool   // whether members of ordinary groups can ask to be contacts
	Proxy            string // a socks5:// or http:// address, or ""
	Torrc            string // a file of extra lines for tor, or ""

	Keys   []Binding
	Themes map[string]Theme
}

// Binding gives an action other keys, or none. Only the screen knows the
// actions, so it checks these, and uses Line to report a mistake.
type Binding struct {
	Action string
	Keys   []string
	Line   int
}

// Theme is a theme of the user's own: a built-in one with some colours changed.
type Theme struct {
	Base   string              // "auto", "dark" or "light"
	Colors map[string][]string // by role; only "names" has more than one
}

// Choices lists the values of each setting that takes one of a few.
var Choices = map[string][]string{
	"theme":         {"auto", "dark", "light", "none"},
	"keymap":        {"default", "vim"},
	"layout":        {"auto", "compact", "roomy"},
	"time_format":   {"24h", "12h"},
	"notifications": {"auto", "desktop", "terminal", "bell", "off"},
	"images":        {"auto", "kitty", "blocks", "off"},
}

// Roles are the colours that a theme can set.
var Roles = []string{"accent", "dim", "rule", "selected", "good", "warn", "bad", "names"}

// Default returns the settings of someone who has no file.
func Default() Settings {
	return Settings{
		Theme: "auto", Keymap: "default", Mouse: true, TimeFormat: "24h", Notifications: "auto", Markdown: true, Images: "auto",
		Layout: "auto", ChatList: true,
		Downloads: "~/Downloads", FetchFiles: true, MemberRequests: true, Themes: map[string]Theme{},
	}
}

// ErrProxy is in the chain of a problem that leaves it unknown which proxy the
// user wants. Connecting without one would then give away their address.
var ErrProxy = errors.New("the proxy setting cannot be read")

// Mistake is a fault in the file.
type Mistake struct {
	Path    string
	Line    int
	Message string
}

func (m *Mistake) Error() string { return fmt.Sprintf("%s, line %d: %s", m.Path, m.Line, m.Message) }

const maxSize = 256 << 10

// Load reads the file. A missing one, or an empty path, gives the defaults. So
// does any problem, except that a proxy and a torrc which can still be made out are kept.
func Load(path string) (s Settings, problem error) {
	text, err := read(path)
	if err != nil {
		return Default(), fmt.Errorf("%w, so %w", err, ErrProxy)
	}
	s, mistake := parse(text)
	if mistake == nil {
		return s, nil
	}
	mistake.Path = path
	s = Default()
	if line := proxyLine.FindString(text); line != "" {
		alone, unreadable := parse(line)
		if unreadable != nil {
			return s, fmt.Errorf("%w (%w)", mistake, ErrProxy)
		}
		s.Proxy = alone.Proxy
	}
	alone, _ := parse(torrcLine.FindString(text)) // without its bridges, tor would be seen to be tor
	s.Torrc = alone.Torrc
	return s, mistake
}

var (
	proxyLine = regexp.MustCompile(`(?im)^[ \t]*["']?proxy\b.*$`)
	torrcLine = regexp.MustCompile(`(?im)^[ \t]*["']?torrc\b.*$`)
)

func read(path string) (string, error) {
	data, err := wholefile.Read(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	// Windows editors add a byte order mark, and some save as UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

func parse(text string) (Settings, *Mistake) {
	s := Default()
	entries, mistake := entriesOf(text)
	if mistake != nil {
		return s, mistake
	}
	themeLine := 0
	for _, e := range entries {
		if err := s.take(e); err != nil {
			return s, &Mistake{Line: e.line, Message: err.Error()}
		}
		if e.name() == "theme" {
			themeLine = e.line
		}
	}
	if all := s.ThemeNames(); !slices.Contains(all, s.Theme) {
		return s, &Mistake{Line: themeLine, Message: fmt.Sprintf("there is no theme %q; there are %s", s.Theme, strings.Join(all, ", "))}
	}
	return s, nil
}

// ThemeNames lists the built-in themes, and then the user's.
func (s *Settings) ThemeNames() []string {
	return slices.Concat(Choices["theme"], slices.Sorted(maps.Keys(s.Themes)))
}

func (s *Settings) take(e entry) (err error) {
	switch name := e.name(); {
	case name == "version":
		if !slices.Equal(e.values, []string{version}) {
			err = errors.New("this file is for another version of Godwit")
		}
	case name == "theme":
		s.Theme, err = e.word(nil)
	case name == "keymap":
		s.Keymap, err = e.word(Choices[name])
	case name == "time_format":
		s.TimeFormat, err = e.word(Choices[name])
	case name == "notifications":
		s.Notifications, err = e.word(Choices[name])
	case name == "images":
		s.Images, err = e.word(Choices[name])
	case name == "layout":
		s.Layout, err = e.word(Choices[name])
	case name == "chat_list":
		s.ChatList, err = e.flag()
	case name == "mouse":
		s.Mouse, err = e.flag()
	case name == "notification_text":
		s.NotificationText, err = e.flag()
	case name == "keywords":
		s.Keywords, err = e.list(`["deploy", "on call"]`)
	case name == "notify_command":
		s.NotifyCommand, err = e.list(`["program", "argument"]`)
		if len(s.NotifyCommand) > 0 && strings.TrimSpace(s.NotifyCommand[0]) == "" {
			err = errors.New("notify_command must start with a program")
		}
	case name == "markdown":
		s.Markdown, err = e.flag()
	case name == "fetch_files":
		s.FetchFiles, err = e.flag()
	case name == "member_requests":
		s.MemberRequests, err = e.flag()
	case name == "downloads":
		s.Downloads, err = e.text()
	case name == "torrc":
		s.Torrc, err = e.text()
	case name == "proxy":
		s.Proxy, err = e.text()
		if err == nil {
			err = checkProxy(s.Proxy)
		}
	case len(e.key) == 2 && e.key[0] == "keys":
		s.Keys = append(s.Keys, Binding{e.key[1], e.values, e.line})
	case len(e.key) == 3 && e.key[0] == "themes":
		err = s.takeColor(e)
	default:
		err = fmt.Errorf("there is no setting %q", name)
	}
	return err
}

// checkProxy never quotes the address, which may hold a password.
func checkProxy(proxy string) error {
	u, err := url.Parse(proxy)
	if proxy != "" && (err != nil || u.Hostname() == "" || u.Scheme != "http" && (u.Scheme != "socks5" && u.Scheme != "socks5h" || u.Port() == "")) {
		return errors.New(`proxy must look like "socks5://127.0.0.1:9050" or "http://proxy.example.org:3128"`)
	}
	return nil
}

var color = regexp.MustCompile(`^(#[0-9a-fA-F]{6}|25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])$`)

func (s *Settings) takeColor(e entry) (err error) {
	name, role := e.key[1], e.key[2]
	theme, ok := s.Themes[name]
	if !ok {
		theme = Theme{"auto", map[string][]string{}}
	}
	switch bad := slices.IndexFunc(e.values, func(v string) bool { return !color.MatchString(v) }); {
	case slices.Contains(Choices["theme"], name):
		err = fmt.Errorf("%q is a built-in theme; give yours another name", name)
	case role == "base":
		theme.Base, err = e.word([]string{"auto", "dark", "light"})
	case !slices.Contains(Roles, role):
		err = fmt.Errorf("a theme has no %q; it has base, %s", role, strings.Join(Roles, ", "))
	case bad >= 0 || len(e.values) == 0 || len(e.values) > 1 && role != "names":
		err = fmt.Errorf(`%s must be a colour such as "#5fafd7", or a number up to 255`, role)
	default:
		theme.Colors[role] = e.values
	}
	s.Themes[name] = theme
	return err
}
