//go:build unix

package plain

import (
	"testing"

	"github.com/godwit-im/godwit/client"
)

func TestHearingWhoHoldsAChatBack(t *testing.T) {
	r, _, alice, _ := chatting(t)
	r.do("hello", "delivered")
	laptop := alice.Link("laptop", func(o *client.Options) { o.Hooks.Released = true }).AwaitHistory()
	r.hear(`Not post-quantum: held back by your other device\. Upgrading`)
	r.do("/go notes", "Now in your notes(?s:.*)held back by your other device")
	laptop.Open(func(o *client.Options) { o.Hooks.Released = false })
	r.hear("This chat is now forward secret and post-quantum")
	r.do("/info", "End-to-end encrypted, forward secret and post-quantum")
}
