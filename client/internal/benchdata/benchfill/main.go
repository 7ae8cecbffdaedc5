// Benchfill does for godwit-bench what takes the client's internal packages, which that cannot import.
//
//	benchfill -messages N fill PROFILE
//	benchfill -messages N -rate N -to ACCOUNT -text FORMAT flood PROFILE...
//
// A flood prints a line once its messages are sealed, starts when standard input ends, and prints
// the rate that it reached.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/godwit-im/godwit/client/internal/benchdata"
)

var (
	count = flag.Int("messages", benchdata.Chats, "how many to add or send")
	rate  = flag.Int("rate", 200, "how many to send a second")
	to    = flag.String("to", "", "the account to send to")
	text  = flag.String("text", "%d", "the format of each message, given its number")
)

func main() {
	flag.Parse()
	var err error
	switch ctx := context.Background(); {
	case flag.Arg(0) == "fill" && flag.NArg() == 2:
		err = benchdata.Fill(ctx, flag.Arg(1), *count)
	case flag.Arg(0) == "flood" && flag.NArg() > 1:
		err = flood(ctx, flag.Args()[1:])
	default:
		log.Fatal("it takes fill PROFILE, or flood PROFILE...")
	}
	if err != nil {
		log.Fatal(err)
	}
}

// flood lets the profiles take turns.
func flood(ctx context.Context, dirs []string) error {
	var senders []*benchdata.Sender
	for i, dir := range dirs {
		var texts []string
		for n := i; n < *count; n += len(dirs) {
			texts = append(texts, fmt.Sprintf(*text, n))
		}
		s, err := benchdata.NewSender(ctx, dir, *to, texts)
		if err != nil {
			return err
		}
		defer s.Close()
		senders = append(senders, s)
	}
	fmt.Println("sealed")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	var group errgroup.Group
	start, gap := time.Now(), time.Second/time.Duration(*rate)
	for i, s := range senders {
		group.Go(func() error {
			return s.Send(ctx, start.Add(time.Duration(i)*gap), time.Duration(len(senders))*gap)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Println(float64(*count) / time.Since(start).Seconds())
	return nil
}
