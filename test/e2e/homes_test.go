//go:build linux

package e2e

import (
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/lab"
	"github.com/godwit-im/godwit/internal/testkit/wait"
)

func TestTwoComputersOnOneLAN(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("home"), "Ann", "Ben", "Laptop")
	w.talkOnScreens(onThisNetwork, "works from this network only")
}

func TestTwoHomesAndOneRouterThatMapsPorts(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("anns", lab.UPnP), "Ann")
	w.house(w.Home("bens"), "Ben")
	w.house(w.Home("cafe"), "Laptop")
	w.talkOnScreens(anywhere, "shows your IP address")
}

func TestAMappingLastsAsLongAsGodwit(t *testing.T) {
	w := newTown(t)
	home := w.house(w.Home("anns", lab.NATPMP), "Ann")
	w.house(home.Home("inner", lab.UPnP), "Ben")
	w.run("Ann", "init", "--name", "Ann")
	if r := w.reach("Ann"); r.Chosen != "loopback" || r.Reach != "loopback" || !strings.HasPrefix(r.Addresses[0], "127.0.0.1:") {
		t.Errorf("after init: %+v", r)
	}
	running := w.start(w.command("Ann", "watch"))
	r := w.reach("Ann", " Public ")
	if r.Reach != "public" || len(r.Addresses) != 2 || !strings.HasPrefix(r.Addresses[0], home.Router.IP.String()+":") {
		t.Errorf("got %+v", r)
	}
	wait.Until(w.t, "one mapping", func() bool { return len(home.Mappings()) == 1 })
	if running.end(syscall.SIGTERM); len(home.Mappings()) > 0 {
		t.Errorf("left behind: %v", home.Mappings())
	}

	w.run("Ben", "init", "--name", "Ben")
	w.expect(3, `"reach":"lan"`, "Ben", "reach", "public", "--json")
	w.expect(3, "install tor", "Ben", "reach")
	w.expect(1, "`public` is chosen", "Ben", "doctor")
	w.expect(2, "loopback, lan, public or onion", "Ben", "reach", "far")
}

func TestAGlobalIPv6AddressIsPublic(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("anns", lab.IPv6), "Ann")
	w.house(w.Home("bens", lab.IPv6, lab.Firewall6), "Ben")
	w.run("Ann", "init", "--name", "Ann", "--lan")
	w.run("Ben", "init", "--name", "Ben")
	w.stay("Ann", "Ben")
	port := netip.MustParseAddrPort(w.reach("Ann").Addresses[0]).Port()
	w.expect(3, "cannot be reached", "Ben", "contact", "add", w.run("Ann", "invite"), "--wait", "delivered", "--timeout", "25s")
	if r := w.reach("Ann", "public"); !slices.Contains(r.Addresses, netip.AddrPortFrom(w.hosts["Ann"].IP6, port).String()) {
		t.Errorf("got %+v", r)
	}
	w.meet("Ann", "Ben")
}

func TestTheChatSaysWhoCannotBeReached(t *testing.T) {
	w := newTown(t)
	w.house(w.Home("anns"), "Ann")
	w.house(w.Home("bens", lab.UPnP), "Ben")
	w.run("Ann", "init", "--name", "Ann")
	ben := w.open("Ben", w.run("Ann", "invite"))
	w.stay("Ann")
	ben.See("Your name")
	ben.answer("Ben", "Ann cannot be reached", "widen the reach", "connected to nobody")
	w.expect(1, "cannot be reached: their Godwit is off, or their link works only on their own computer", "Ben", "doctor")

	// What it suggests works.
	ben.answer("/invite", "works from this computer only")
	ben.press("w", "Who do you want to talk to?")
	ben.press(down)
	ben.press(enter, "shows your IP address")
	w.run("Ann", "contact", "add", ben.copyLink())
	ben.press(esc, "● online")
	ben.Gone("cannot be reached")
	w.tell("Ben", "Ann", "at last")
}

func TestTor(t *testing.T) {
	internet := newTown(t)
	internet.Tor()
	homes := func(w *town, people ...string) {
		for _, person := range people {
			w.house(w.Home(strings.ToLower(person)+"s"), person)
			w.hosts[person].InstallTor()
		}
	}
	t.Run("two homes", func(t *testing.T) {
		w := internet.part(t)
		homes(w, "Ann", "Ben", "Laptop")
		w.talkOnScreens(anywhere, "needs tor installed")
	})
	t.Run("alone", func(t *testing.T) {
		w := internet.part(t)
		homes(w, "Cat", "Dee")
		w.house(w.Home("eves"), "Eve")
		public := w.server("public")
		traffic := w.hosts["Cat"].Watch()
		w.run("Cat", "init", "--name", "Cat", "--reach", "onion")
		w.run("Dee", "init", "--name", "Dee", "--relay", public.Link)
		w.run("Eve", "init", "--name", "Eve", "--relay", public.Link)
		w.stay("Cat", "Dee", "Eve")
		if r := w.reach("Cat"); r.Reach != "onion" || len(r.Addresses) != 1 || !strings.HasSuffix(r.Addresses[0], ".onion:443") {
			t.Errorf("got %+v", r)
		}
		w.expect(1, "install tor", "Eve", "contact", "add", w.run("Cat", "invite"))
		w.meet("Cat", "Dee") // her public relay has no Tor, so it is called back
		w.meet("Eve", "Cat")
		if packets := traffic.Packets(w.TorIP()); len(packets) > 0 {
			t.Errorf("past Tor: %v", packets)
		}
	})
	t.Run("a relay at home", func(t *testing.T) {
		w := internet.part(t)
		homes(w, "Attic", "Fay", "Gus")
		attic := w.serveAs("Attic", "attic", "--onion")
		w.run("Fay", "init", "--name", "Fay", "--relay", attic.Link)
		w.run("Gus", "init", "--name", "Gus")
		w.stay("Fay", "Gus")
		w.meet("Fay", "Gus")

		hasTor := func() bool { return strings.Contains(w.hosts["Attic"].Run("ss", "-Htlnp"), `"tor"`) }
		if !hasTor() {
			t.Fatal("the relay's tor is not to be seen")
		}
		attic.process.end(syscall.SIGKILL)
		wait.Until(w.t, "tor die with the relay", func() bool { return !hasTor() })
	})
}
