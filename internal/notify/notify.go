// Package notify tells the user of something while they are looking elsewhere.
package notify

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"

	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/inert"
)

const (
	title = "Godwit"
	// Bell is the notification that every terminal knows.
	Bell = "\a"
)

// Place is where a process runs. It is all that [Desktop] knows, so the zero value reaches none.
type Place struct {
	// Bus is the address of the D-Bus session, and Mac is set in a session of macOS.
	Bus string
	Mac bool
	// Remote is set over SSH.
	Remote bool
	// HasDesktop is set if the user sits at a desktop that [Desktop] can reach.
	HasDesktop bool
}

// PlaceOf reads a process's environment.
func PlaceOf(e env.Env) Place {
	p := Place{Bus: e.Get("DBUS_SESSION_BUS_ADDRESS"), Remote: e.Get("SSH_CONNECTION") != ""}
	p.Mac = runtime.GOOS == "darwin" && (e.Get("TERM_PROGRAM") != "" || e.Get("XPC_SERVICE_NAME") != "" || p.Remote)
	p.HasDesktop = !p.Remote && (p.Mac || p.Bus != "")
	return p
}

// Desktop shows a notification on the desktop.
func Desktop(ctx context.Context, p Place, text string) error {
	text = inert.Line(text)
	if p.Mac { // not as an argument, which any user could read
		cmd := exec.CommandContext(ctx, "osascript", "-l", "JavaScript")
		cmd.Stdin = strings.NewReader(macScript(text))
		return cmd.Run()
	}
	if p.Bus == "" {
		return errors.New("there is no desktop")
	}
	bus, err := dbus.Connect(p.Bus, dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()
	const service, newOne, usualTimeout = "org.freedesktop.Notifications", uint32(0), int32(-1)
	body := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text) // servers read it as markup
	hints := map[string]dbus.Variant{"category": dbus.MakeVariant("im.received")}
	return bus.Object(service, "/org/freedesktop/Notifications").
		CallWithContext(ctx, service+".Notify", 0, title, newOne, "", title, body, []string{}, hints, usualTimeout).Err
}

// macScript holds the text as numbers, so that it cannot be read as code or in the wrong encoding.
func macScript(text string) string {
	var points []string
	for _, r := range text {
		points = append(points, strconv.Itoa(int(r)))
	}
	return `const app = Application.currentApplication(); app.includeStandardAdditions = true; ` +
		`app.displayNotification(String.fromCodePoint(` + strings.Join(points, ",") + `), {withTitle: "` + title + `"})` + "\n"
}

// InTerminal returns what to write to a terminal, for a value of the setting "notifications".
func InTerminal(e env.Env, mode, text string) string {
	if mode == "terminal" || mode != "bell" && TerminalKnown(e) {
		return Escape(e, text)
	}
	return Bell
}

// TerminalKnown reports whether the terminal is one that is known to obey [Escape].
func TerminalKnown(e env.Env) bool { return dialect(e) != "" }

func dialect(e env.Env) string {
	switch term := e.Get("TERM"); {
	case e.Get("TMUX") != "":
	case term == "xterm-kitty":
		return "99"
	case strings.HasPrefix(term, "foot"), strings.HasPrefix(term, "rxvt-unicode"):
		return "777"
	case term == "xterm-ghostty", e.Get("TERM_PROGRAM") == "iTerm.app", e.Get("TERM_PROGRAM") == "WezTerm":
		return "9"
	}
	return ""
}

// Escape returns the sequence that asks the terminal to show a notification.
// The title goes first, so that the text cannot pose as a parameter.
func Escape(e env.Env, text string) string {
	text = inert.Line(text)
	switch dialect(e) {
	case "99":
		return "\x1b]99;;" + title + ": " + text + "\x1b\\"
	case "777":
		return "\x1b]777;notify;" + title + ";" + text + "\x1b\\"
	}
	return "\x1b]9;" + title + ": " + text + "\x1b\\"
}
