package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// systemd runs the service as a user unit.
type systemd struct{ record }

func (systemd) name() string { return "systemd" }

func (m systemd) unit() string {
	config := m.Environment["XDG_CONFIG_HOME"]
	if !filepath.IsAbs(config) {
		config = filepath.Join(m.Environment["HOME"], ".config")
	}
	return cmp.Or(m.Unit, filepath.Join(config, "systemd", "user", "godwit-"+m.id()+".service"))
}

func (m systemd) unitName() string { return filepath.Base(m.unit()) }

func (m systemd) reachable(ctx context.Context) bool {
	return filepath.IsAbs(m.unit()) && succeeds(ctx, "systemctl", "--user", "show-environment")
}

func systemctl(ctx context.Context, args ...string) error {
	_, err := tell(ctx, "systemctl", append([]string{"--user"}, args...)...)
	return err
}

func (m systemd) start(ctx context.Context) error {
	if err := writeFile(m.unit(), m.text()); err != nil {
		return err
	}
	// It is enabled by its path, as the manager may look in another folder than this shell does.
	for _, args := range [][]string{{"daemon-reload"}, {"enable", m.unit()}, {"start", m.unitName()}} {
		if err := systemctl(ctx, args...); err != nil {
			return err
		}
	}
	if !lingers(ctx) {
		succeeds(ctx, "loginctl", "--no-ask-password", "enable-linger") // lasts tells of a refusal
	}
	return nil
}

func (m systemd) stop(ctx context.Context) error { return systemctl(ctx, "stop", m.unitName()) }

// remove works with the manager out of reach too. It leaves lingering on, which other services may need.
func (m systemd) remove(ctx context.Context) error {
	_ = systemctl(ctx, "disable", m.unitName())
	err := removeFiles(m.unit(), filepath.Join(filepath.Dir(m.unit()), "default.target.wants", m.unitName()))
	_ = systemctl(ctx, "daemon-reload")
	return err
}

func lingers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	answer, _ := tell(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	return answer == "Linger=yes"
}

func (systemd) lasts(ctx context.Context) string {
	if lingers(ctx) {
		return "systemd keeps it on when you log out, and starts it with the computer."
	}
	return "systemd starts it when you log in, and stops it when you log out. To stay online then too, run: sudo loginctl enable-linger " +
		strconv.Itoa(os.Getuid())
}

func (m systemd) output() string { return "`journalctl --user -u " + m.unitName() + "`" }

func (m systemd) text() string {
	command := m.command()
	// systemd refuses these characters in a program's path, however they are quoted.
	if strings.ContainsAny(m.Program, `"'\$`) || strings.ContainsFunc(m.Program, unicode.IsControl) {
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	for i, word := range command {
		command[i] = systemdQuote(word)
	}
	return fmt.Sprintf(`# "godwit service install" writes this file, and "godwit service remove" deletes it.
[Unit]
Description=Godwit, for the profile %s
Documentation=https://github.com/godwit-im/godwit/blob/main/docs/staying-on.md

[Service]
ExecStart=%s
Restart=on-failure
RestartSec=5
RestartPreventExitStatus=2
KillMode=mixed
UMask=0077
LimitCORE=0

[Install]
WantedBy=default.target
`, m.Profile, strings.Join(command, " "))
}

// systemdQuote makes one word of a command line, in which nothing is expanded.
func systemdQuote(word string) string {
	return strings.NewReplacer("%", "%%", "$", "$$").Replace(strconv.Quote(word))
}
