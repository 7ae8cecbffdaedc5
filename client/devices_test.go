package client_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/testkit/wait"
	groupwire "github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func isRemoved(s client.Status) bool { return s.Removed != "" && s.Connection == client.Offline }

func TestRemovingTheDeviceThatMadeAGrantKeepsTheContact(t *testing.T) {
	_, alice := alone(t)
	ctx := testclient.Context(t)
	bob := testclient.New(t, "Bob", testnet.Relay(t).Link())
	laptop, phone := alice.Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
	alice.Stop()
	phone.Stop()
	laptop.Befriend(bob)
	exchange(t, laptop, bob, "before")
	syncNow(laptop, t)
	bob.Stop()

	alice.Open(offline)
	alice.Must(alice.RemoveDevice(ctx, "Laptop"))
	if status := laptop.AwaitStatus(isRemoved); !strings.Contains(status.Removed, "removed from the account") || !strings.Contains(status.Reason, "no longer") {
		t.Errorf("the removed device says %+v", status)
	}
	_, err := laptop.Sync(ctx)
	wantError(t, err, client.CodeRefused, "no longer one of the account's")
	bob.Open()
	exchange(t, alice, bob, "after")

	// The device that was away all along gets the contact too, and both directions work.
	phone.Open()
	phone.AwaitContact(bob.ID)
	phone.Deliver(bob.ID, "from the phone")
	bob.Deliver(alice.ID, "to the phone")
	wait.Until(t, "the phone has the message", func() bool { return strings.Contains(fmt.Sprint(phone.Texts(bob.ID)), "to the phone") })
	if got := laptop.Texts(bob.ID); len(got) != 2 || len(devicesOf(phone, t)) != 2 {
		t.Errorf("the removed device has %q, or is still listed", got)
	}
}

func TestRemovalReplacesTheKeysOfAGroup(t *testing.T) {
	_, alice, bob := pair(t)
	ctx := testclient.Context(t)
	group := groupOf(alice, t, bob)
	laptop := alice.Link("laptop").AwaitHistory()
	laptop.Deliver(group, "before")
	alice.Expect(group, "before")
	var rotated atomic.Bool
	alice.Open(func(o *client.Options) {
		o.Hooks.Step = func(name string) error {
			rotated.CompareAndSwap(false, name == groupwire.MethodRotationCommit.Name+"-done")
			return nil
		}
	})
	alice.Must(alice.RemoveDevice(ctx, "laptop"))
	wait.Until(t, "the owner has replaced the secret", rotated.Load)
	bob.Deliver(group, "after")
	alice.Expect(group, "before", "after")
	laptop.AwaitStatus(isRemoved)
	laptop.Expect(group, "before")
}

func TestADeviceThatARecoveryReplacedSaysSo(t *testing.T) {
	server, alice := alone(t)
	recovered(t, alice, server.Link())
	if status := alice.AwaitStatus(isRemoved); !strings.Contains(status.Removed, "recovered") {
		t.Errorf("it says %q", status.Removed)
	}
}

func TestListingAndNamingDevices(t *testing.T) {
	server, alice := alone(t)
	ctx := testclient.Context(t)
	laptop, phone := alice.Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
	laptop.Must(laptop.NameDevice(ctx, devicesOf(laptop, t)[0].ID, "  Desk\r\ntop "))
	phone.Stop()
	show := func(u *testclient.User) (text string) {
		for _, d := range devicesOf(u, t) {
			text += fmt.Sprintf("%s %s first=%t seen=%t; ", d.Name, d.Presence, d.First, time.Since(d.LastSeen) < time.Hour)
		}
		return text
	}
	agree(t, []*testclient.User{alice, laptop},
		"Desk top online first=true seen=false; laptop online first=false seen=false; phone offline first=false seen=true; ", show)

	wantError(t, alice.RemoveDevice(ctx, "tablet"), client.CodeNotFound, "phone (dev_")
	wantError(t, alice.RemoveDevice(ctx, "desk top"), client.CodeNotAllowed, "cannot be removed")
	wantError(t, alice.NameDevice(ctx, "phone", " "), client.CodeBadInput, "empty")
	wantError(t, alice.NameDevice(ctx, "phone", strings.Repeat("x", 257)), client.CodeTooLong, "256")
	alice.Must(alice.NameDevice(ctx, "phone", "Laptop"))
	wantError(t, alice.RemoveDevice(ctx, "laptop"), client.CodeAmbiguous, "several")

	server.Stop()
	list := devicesOf(alice, t)
	wantError(t, alice.RemoveDevice(ctx, list[2].ID), client.CodeUnreachable, "")
	if len(devicesOf(alice, t)) != 3 || list[2].Presence != client.PresenceUnknown || !list[0].Current {
		t.Errorf("without the relay: %+v", list)
	}
}

func TestALinkedDeviceFollowsTheAccount(t *testing.T) {
	_, his, alice, bob := apart(t)
	laptop, phone := alice.Link("laptop").AwaitHistory(), alice.Link("phone").AwaitHistory()
	followed := func(u *testclient.User, home *testnet.Server) {
		t.Helper()
		wait.Until(t, u.Name+" has followed", func() bool {
			account, _ := u.Account(t.Context())
			return account.Home.ID == string(home.ID())
		})
	}
	next := testnet.Relay(t)
	wantError(t, laptop.Move(testclient.Context(t), next.Link()), client.CodeNotAllowed, "only the device that holds the account key")
	phone.Stop()
	move(alice, t, next.Link())
	followed(laptop, next)
	exchange(t, laptop, bob, "after the move")
	phone.Open()
	followed(phone, next)

	// With the old relay dead, the relay of a contact knows where the account is.
	phone.Stop()
	next.Stop()
	move(alice, t, his.Link())
	laptop.Open()
	followed(laptop, his)
	exchange(t, laptop, bob, "after the second move")
	phone.Open(offline)
	move(phone, t, his.Link())
	wantHome(phone, t, his)
}

func TestALinkedDevicesCertificateIsRenewed(t *testing.T) {
	now, forward := jump()
	server, alice := alone(t, testnet.Clock(now))
	laptop, forgotten := alice.Link("laptop").AwaitHistory(), alice.Link("forgotten").AwaitHistory()
	forgotten.Stop()
	pass := func(days time.Duration) {
		alice.Stop()
		laptop.Stop()
		server.Stop()
		forward(days * 24 * time.Hour)
		server.Start()
		alice.Open(withClock(now))
		laptop.Open(withClock(now))
	}
	pass(300)
	agree(t, []*testclient.User{alice, laptop}, "true", func(u *testclient.User) string {
		list := devicesOf(u, t)
		return fmt.Sprint(list[0].Expires.Sub(now()) > 360*24*time.Hour && list[1].Expires.Sub(now()) > 360*24*time.Hour)
	})
	pass(100)
	laptop.Deliver(alice.ID, "400 days on")
	alice.Expect(alice.ID, "400 days on")
	forgotten.Open(withClock(now))
	if status := forgotten.AwaitStatus(isRemoved); !strings.Contains(status.Removed, "expired") {
		t.Errorf("the device that was never renewed says %q", status.Removed)
	}
}

func TestAStoppedDeviceIsWoken(t *testing.T) {
	_, his, alice, bob := apart(t)
	ctx, posts := testclient.Context(t), make(chan string, 10)
	ntfy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- fmt.Sprint(r.Method, " ", r.URL, " ", string(body))
	}))
	defer ntfy.Close()
	for _, bad := range []string{"ntfy.example/topic", "file:///etc/passwd", "https://", ntfy.URL + strings.Repeat("/x", 500)} {
		wantError(t, alice.SetPushAddress(ctx, bad), client.CodeBadInput, "a push address")
	}
	alice.Must(alice.SetPushAddress(ctx, "\ufeff "+ntfy.URL+"/topic?up=1\r\n"))
	if address, err := alice.PushAddress(ctx); err != nil || address != ntfy.URL+"/topic?up=1" {
		t.Errorf("the address is %q, %v", address, err)
	}

	move(alice, t, his.Link()) // the address goes along
	syncNow(alice, t)
	alice.Stop()
	wait.Until(t, "the device is woken", func() bool { // the relay may not have seen it go yet
		bob.Deliver(alice.ID, "a secret")
		return len(posts) > 0
	})
	if got := <-posts; got != "POST /topic?up=1 Godwit" {
		t.Errorf("the wake-up is %q", got)
	}
}
