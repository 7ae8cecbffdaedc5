//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/wait"
)

// onLAN has people on one network, each running a relay that it can reach.
func (w *town) onLAN(people ...string) {
	w.t.Helper()
	w.house(w.Home("office"), people...)
	for _, person := range people {
		w.run(person, "init", "--name", person, "--lan")
	}
	w.stay(people...)
}

// onRelay has people in homes of their own, with accounts on a relay.
func (w *town) onRelay(r *relay, people ...string) {
	w.t.Helper()
	for _, person := range people {
		w.house(w.Home(strings.ToLower(person)+"s"), person)
		w.run(person, "init", "--name", person, "--relay", r.Link)
	}
}

func TestATeamGetsNewAddressesOnItsLAN(t *testing.T) {
	w := newTown(t)
	w.onLAN("Ann", "Ben", "Cat")
	w.meet("Ann", "Ben")
	w.gather("crew", "Ann", "Ben", "Cat")
	for _, h := range w.hosts {
		h.Renumber()
	}
	w.tell("Ben", "Ann", "found you")
	w.run("Cat", "send", "crew", "found the host", "--wait", "delivered")
	w.await("Ben", "crew", "found the host")
}

func TestAnOutageShows(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("office"), "Ann", "Ben")
	ann := w.newcomer("Ann", onThisNetwork)
	w.run("Ben", "init", "--name", "Ben", "--lan")
	w.stay("Ben")
	w.meet("Ann", "Ben")
	ann.goTo("Ben")
	undo := w.hosts["Ann"].Blackhole()
	ann.answer("anyone there?", "connected to nobody", "Ben cannot be reached at")
	w.expect(0, "Ben cannot be reached", "Ann", "outbox")
	undo()
	ann.seeState("anyone there?", "✓✓")
	ann.See("● online")
	ann.Gone("cannot be reached")
}

func TestARelayComesBackAtANewAddress(t *testing.T) {
	w := newTown(t)
	moving, staying := w.server("moving"), w.server("staying")
	w.onRelay(moving, "Ann", "Cat")
	w.onRelay(staying, "Ben")
	w.stay("Ann", "Ben")
	w.meet("Ann", "Ben")
	w.gather("crew", "Ann", "Ben")

	moving.process.end(syscall.SIGTERM)
	w.hosts["moving"].Renumber()
	moving = w.server("moving")
	// Ann learns it from Ben's relay, and Ben from his own. Cat knows nobody.
	w.tell("Ann", "Ben", "still here")
	w.run("Ben", "send", "crew", "so is the group", "--wait", "delivered", "--timeout", "2m")
	w.await("Ann", "crew", "so is the group")
	w.run("Cat", "migrate", moving.Link)
	w.run("Cat", "send", "self", "back", "--wait", "delivered")
}

func TestAnInviteWorksWhicheverSideCanBeDialled(t *testing.T) {
	w := newTown(t)
	public := w.server("public")
	w.house(w.Home("office"), "Ann", "Ben", "Cat", "Dee")
	w.run("Ann", "init", "--name", "Ann", "--lan")
	w.run("Ben", "init", "--name", "Ben", "--relay", public.Link)
	w.run("Cat", "init", "--name", "Cat", "--relay", w.server("other").Link)
	w.run("Dee", "init", "--name", "Dee")
	w.stay("Ann", "Ben", "Cat", "Dee")
	w.meet("Ann", "Ben")
	w.gather("crew", "Ann", "Cat")
	w.meet("Ben", "Dee") // through port 443 alone

	w.run("Dee", "group", "create", "near")
	w.expect(0, "Ben seems to be further away", "Dee", "group", "invite", "near", "Ben")
}

func TestNothingGoesPastAProxy(t *testing.T) {
	for _, kind := range []string{"setting", "HTTPS_PROXY", "all_proxy"} {
		t.Run(kind, func(t *testing.T) {
			w := newTown(t)
			w.hosts["public"] = w.Server("public")
			w.hosts["public"].OpenOnly(443)
			w.Name("relay.example.org", w.hosts["public"])
			w.onRelay(w.server("public", "--advertise", "relay.example.org"), "Ben")
			w.house(w.Home("office"), "Ann")
			ann, proxy := w.hosts["Ann"], w.Server("proxy")
			switch kind {
			case "setting":
				w.check(os.MkdirAll(filepath.Join(ann.Dir, "godwit"), 0o700))
				w.check(os.WriteFile(filepath.Join(ann.Dir, "godwit", "settings.toml"), fmt.Appendf(nil, "proxy = %q\n", proxy.HTTPProxy(443)), 0o600))
			case "HTTPS_PROXY":
				ann.Env = append(ann.Env, kind+"="+proxy.HTTPProxy(443))
			default:
				ann.Env = append(ann.Env, kind+"="+proxy.SOCKSProxy())
			}
			traffic := ann.Watch()
			w.run("Ann", "init", "--name", "Ann")
			w.stay("Ann", "Ben")
			w.meet("Ben", "Ann")
			path, content := w.newFile("Ann", "notes.bin", 10_000)
			w.run("Ann", "send", "Ben", "--file", path, "--wait", "delivered")
			w.expectFile("Ben", "Ann", "notes.bin", content)
			if packets := traffic.Packets(proxy.IP); len(packets) > 0 {
				t.Errorf("past the proxy: %v", packets)
			}

			w.hosts["Ben"].Env = append(w.hosts["Ben"].Env, "HTTPS_PROXY=http://"+proxy.At(3128))
			w.expect(2, "would not send through this proxy", "Ben", "send", "Ann", "not directly")
		})
	}
}

func TestBehindNginxUnderAPath(t *testing.T) {
	w := newTown(t)
	w.hosts["web"] = w.Server("web")
	w.hosts["web"].OpenOnly(443)
	behind := w.serveAs("web", "web", "--listen", "127.0.0.1:7443", "--advertise", "https://example.org/Chat/", "--trusted-proxy", "127.0.0.1")
	w.hosts["web"].Nginx("example.org", "https://127.0.0.1:7443")
	w.onRelay(behind, "Ann")
	w.onRelay(w.server("other"), "Ben")
	w.stay("Ann", "Ben")
	w.meet("Ann", "Ben")
	path, content := w.newFile("Ann", "large.bin", 3_000_000)
	w.run("Ann", "send", "Ben", "--file", path, "--wait", "delivered")
	w.tell("Ann", "Ben", "and a text")
	w.expectFile("Ben", "Ann", "large.bin", content)
}

var backlog = flag.Int("backlog", 60, "how many messages wait behind a slow link")

func TestABacklogCrossesASlowLink(t *testing.T) {
	count := *backlog
	w := newTown(t)
	public := w.server("public")
	w.onRelay(public, "Ann", "Ben")
	w.stay("Ann")
	ben := w.start(w.command("Ben", "watch"))
	w.meet("Ann", "Ben")
	ben.end(syscall.SIGTERM)
	for i := range count {
		w.run("Ann", "send", "Ben", fmt.Sprint("number ", i), "--wait", "delivered")
	}
	w.hosts["Ben"].Slow(4000) // one page then takes longer than any single deadline
	w.run("Ben", "sync", "--timeout", "15m")
	if got := strings.Count(w.run("Ben", "read", "Ann", "--limit", "1000"), "number "); got != count {
		t.Errorf("%d of %d have come", got, count)
	}
}

func TestARelaySaysWhenItsLinkLeadsNowhere(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("cloud"), "vm")
	w.house(w.Home("anns"), "Ann")
	for name, c := range map[string]struct {
		flags           []string
		warning, failed string
	}{
		"private": {nil, "only the private address " + w.hosts["vm"].IP.String(), w.hosts["vm"].At(443)},
		"typo":    {[]string{"--advertise", "rleay.example.org"}, "rleay.example.org does not resolve", "rleay.example.org:443"},
	} {
		r := w.server("vm", append(c.flags, "--name", name)...)
		wait.Until(w.t, c.warning, func() bool {
			log, err := os.ReadFile(w.path("vm.log"))
			return err == nil && strings.Contains(string(log), c.warning)
		})
		w.expect(1, c.failed, "Ann", "init", "--name", "Ann", "--relay", r.Link)
		r.process.end(syscall.SIGTERM)
	}
}
