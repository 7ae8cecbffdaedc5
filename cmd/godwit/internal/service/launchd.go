package service

import (
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// launchd runs the service as an agent of the user's desktop session, where the keychain is.
type launchd struct{ record }

func (launchd) name() string { return "launchd" }

func (m launchd) unit() string {
	return cmp.Or(m.Unit, filepath.Join(m.Environment["HOME"], "Library", "LaunchAgents", "im.godwit."+m.id()+".plist"))
}

func (m launchd) label() string  { return strings.TrimSuffix(filepath.Base(m.unit()), ".plist") }
func (launchd) domain() string   { return "gui/" + strconv.Itoa(os.Getuid()) }
func (m launchd) target() string { return m.domain() + "/" + m.label() }

func (m launchd) reachable(ctx context.Context) bool {
	return filepath.IsAbs(m.unit()) && succeeds(ctx, "launchctl", "print", m.domain())
}

func (m launchd) loaded(ctx context.Context) bool {
	return succeeds(ctx, "launchctl", "print", m.target())
}

func (m launchd) start(ctx context.Context) error {
	if err := writeFile(m.unit(), m.text()); err != nil {
		return err
	}
	args := []string{"bootstrap", m.domain(), m.unit()}
	if m.loaded(ctx) {
		args = []string{"kickstart", m.target()}
	}
	if _, err := tell(ctx, "launchctl", "enable", m.target()); err != nil {
		return err
	}
	_, err := tell(ctx, "launchctl", args...)
	return err
}

// stop waits until the agent is unloaded, as until then it cannot be loaded again.
func (m launchd) stop(ctx context.Context) error {
	if _, err := tell(ctx, "launchctl", "bootout", m.target()); err != nil {
		return err
	}
	return poll(ctx, func() bool { return !m.loaded(ctx) })
}

func (m launchd) remove(context.Context) error { return removeFiles(m.unit()) }

func (launchd) lasts(context.Context) string {
	return "launchd starts it when you log in, and stops it when you log out. To stay online, lock the screen instead."
}

func (m launchd) output() string { return filepath.Join(m.folder, outputName) }

func (m launchd) text() string {
	var arguments strings.Builder
	for _, word := range m.command() {
		arguments.WriteString("\t\t" + plistString(word) + "\n")
	}
	return fmt.Sprintf(xml.Header+`<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>Umask</key><integer>63</integer>
	<key>StandardErrorPath</key>%s
</dict>
</plist>
`, plistString(m.label()), arguments.String(), plistString(m.output()))
}

func plistString(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a Builder does not fail
	return "<string>" + escaped.String() + "</string>"
}
