package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/relay"
)

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// exampleAccount makes an account that needs no server, on a relay inside this process.
func exampleAccount(ctx context.Context, dir, name string) *client.Client {
	options := client.Options{
		Dir:        filepath.Join(dir, name),
		StartRelay: func(dir string, lan bool) (client.EmbeddedRelay, error) { return relay.Embed(dir, lan) },
	}
	return orExit(client.Create(ctx, options, client.Setup{Name: name}))
}

// Two people meet through an invite. Alice follows her change log, as a bot would.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	dir := orExit(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	alice, bob := exampleAccount(ctx, dir, "Alice"), exampleAccount(ctx, dir, "Bob")
	defer alice.Close()
	defer bob.Close()
	cursor := orExit(alice.Cursor(ctx))

	invite := orExit(alice.Invite(ctx, client.InviteOptions{}))
	added := orExit(bob.AddContact(ctx, invite.Link, "It's Bob"))
	orExit(bob.Send(ctx, added.Account, client.Outgoing{Text: "Hello!"})) // it waits until she accepts

	for {
		for _, change := range orExit(alice.Changes(ctx, cursor)) {
			cursor = change.Cursor
			if m := change.Message; m != nil && m.Unread {
				fmt.Printf("%s: %s\n", m.Name, m.Text)
				return
			}
		}
		for _, request := range orExit(alice.Requests(ctx)) {
			fmt.Printf("%s asks: %s\n", request.Name, request.Note)
			orExit(alice.Accept(ctx, request.ID))
		}
	}
	// Output:
	// Bob asks: It's Bob
	// Bob: Hello!
}

// A key makes sending safe to repeat, and Wait says how far the message has got.
func ExampleClient_Send() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	dir := orExit(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	c := exampleAccount(ctx, dir, "Alerts")
	defer c.Close()
	chat := orExit(c.FindChat(ctx, "self"))

	alert := client.Outgoing{Text: "Disk full on db1", Key: "disk-db1"}
	first, again := orExit(c.Send(ctx, chat, alert)), orExit(c.Send(ctx, chat, alert))
	fmt.Println("one message:", first.ID == again.ID)
	fmt.Println(orExit(c.Wait(ctx, first.ID, client.TargetAccepted)).State)

	alert.Text = "Disk fine on db1"
	_, err := c.Send(ctx, chat, alert)
	fmt.Println(client.ErrorCode(err))
	// Output:
	// one message: true
	// target_accepted
	// key_conflict
}

// History is read a page at a time, from the newest backwards.
func ExampleClient_Messages() {
	ctx := context.Background()
	dir := orExit(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	c := exampleAccount(ctx, dir, "Alice")
	defer c.Close()
	chat := orExit(c.FindChat(ctx, "self"))
	for _, text := range []string{"one", "two", "three"} {
		orExit(c.Send(ctx, chat, client.Outgoing{Text: text}))
	}

	for page := (client.Page{Limit: 2}); ; {
		messages := orExit(c.Messages(ctx, chat, page))
		for _, m := range messages {
			fmt.Println(m.Text)
		}
		if len(messages) < page.Limit {
			break
		}
		page.Before = messages[0].ID
	}
	// Output:
	// two
	// three
	// one
}
