// Fill adds made-up history to a profile. It is how godwit-bench, which cannot import the client's
// internal packages, gets its large profile.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/godwit-im/godwit/client/internal/crowd"
)

func main() {
	dir, count := flag.String("profile", "", "the profile's folder"), flag.Int("messages", crowd.Chats, "how many to add")
	flag.Parse()
	if err := crowd.Fill(context.Background(), *dir, *count); err != nil {
		log.Fatal(err)
	}
}
