package backlog_test

import (
	"fmt"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

// BenchmarkNewcomer times the approval and the history of one newcomer to 21 groups with 10,000 messages.
func BenchmarkNewcomer(b *testing.B) {
	const groups, each = 21, 477
	host := testnet.Relay(b)
	owner := testclient.New(b, "Alice", host.Link())
	var rooms []member
	for range groups {
		room := create(b, owner)
		for i := range each - 1 {
			room.Say(room.group, fmt.Sprint("an ordinary line of some length, number ", i))
		}
		room.say("the last")
		rooms = append(rooms, room)
	}
	settle(rooms[0])
	for b.Loop() {
		b.StopTimer()
		newcomer := testclient.New(b, "Bob", host.Link())
		for _, room := range rooms {
			room.applicant(newcomer)
		}
		b.StartTimer()
		for _, room := range rooms {
			room.approve(member{User: newcomer})
		}
		rooms[0].sync()
		must(newcomer.Sync(b.Context()))
		b.StopTimer()
		for _, room := range rooms {
			if got := must(newcomer.Messages(b.Context(), room.group, client.Page{Limit: each})); len(got) < each {
				b.Fatalf("the newcomer has %d messages", len(got))
			}
		}
		b.StartTimer()
	}
}
