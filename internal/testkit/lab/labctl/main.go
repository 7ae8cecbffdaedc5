//go:build linux

// Labctl brings up a standard lab for use by hand, until it is interrupted.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/godwit-im/godwit/internal/testkit/lab"
)

func main() {
	binary := flag.String("godwit", "", "a built `program` to put on every host's PATH as godwit")
	withTor := flag.Bool("tor", true, "run a Tor network")
	delay := flag.Duration("delay", 0, "add this `time` to each round trip with the server")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	r := &run{}
	defer r.end()

	dir, err := os.MkdirTemp("", "labctl-")
	r.check(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	bin := filepath.Join(dir, "bin")
	r.check(os.Mkdir(bin, 0o700))
	if *binary != "" {
		path, err := filepath.Abs(*binary)
		r.check(err)
		_, err = os.Stat(path)
		r.check(err)
		r.check(os.Symlink(path, filepath.Join(bin, "godwit")))
	}

	l := lab.New(r)
	lan, mapping, server := l.Home("lan"), l.Home("mapping", lab.UPnP, lab.NATPMP), l.Server("server")
	l.Name("relay.example.org", server)
	if *delay > 0 {
		server.Delay(*delay)
	}
	places := []place{
		{lan.Computer("ann"), "one LAN behind NAT", false},
		{lan.Computer("ben"), "the same LAN", false},
		{lan.Computer("cat"), "the same LAN", false},
		{mapping.Computer("dee"), "a home whose router maps ports", false},
		{l.Home("eves").Computer("eve"), "a home behind NAT", *withTor},
		{l.Home("fays").Computer("fay"), "another home behind NAT", *withTor},
		{server, "relay.example.org", *withTor},
	}
	if *withTor {
		fmt.Println("Starting a Tor network, which takes up to a minute.")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, p := range places {
		if p.tor {
			p.host.InstallTor()
			p.about += ", with tor"
		}
		door := filepath.Join(dir, p.host.Name)
		r.check(os.WriteFile(door, []byte(entrance(p.host, bin)), 0o700))
		fmt.Fprintf(table, "%s\t%s\t%s\n", door, p.host.IP, p.about)
	}
	r.check(table.Flush())
	fmt.Printf("Each script opens a shell in its host, or runs the command given to it.\nReady. Ctrl+C or kill %d removes it all.\n", os.Getpid())
	<-ctx.Done()
}

type place struct {
	host  *lab.Host
	about string
	tor   bool
}

// entrance is a script that runs its arguments, or a shell, in the host.
func entrance(h *lab.Host, bin string) string {
	cmd := h.Command("sh", "-c", `PATH=$0:$PATH; exec "$@"`, bin)
	words := slices.Concat(cmd.Env, []string{"PS1=" + h.Name + "$ "}, cmd.Args)
	for i, word := range words {
		words[i] = quote(word)
	}
	return fmt.Sprintf("#!/bin/sh\n[ $# -gt 0 ] || set -- bash --norc\ncd %s && exec env -i %s \"$@\"\n", quote(h.Dir), strings.Join(words, " "))
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// run stands in for a test.
type run struct {
	cleanups []func()
	failed   bool
}

func (r *run) Helper()          {}
func (r *run) Failed() bool     { return r.failed }
func (r *run) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *run) Logf(format string, args ...any)  { fmt.Fprintf(os.Stderr, format+"\n", args...) }
func (r *run) Skipf(format string, args ...any) { r.Fatalf(format, args...) }

func (r *run) Fatalf(format string, args ...any) {
	r.failed = true
	r.Logf(format, args...)
	r.end()
	os.Exit(1)
}

func (r *run) check(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *run) end() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}
