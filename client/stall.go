package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/godwit-im/godwit/client/internal/wake"
)

// stallPatience is how often a guest screen checks that the owner answers, and how long that may take.
const stallPatience = 3 * time.Second

var pingOp = defineDo("ping", func(*owner, context.Context, none) error { return nil })

var errStalled = errors.New("the owner does not answer")

// nextStatusOrStall is [Client.NextStatus] for a guest screen. A suspended owner keeps its lock and its
// socket, so only its silence shows.
func (c *Client) nextStatusOrStall(ctx context.Context, last Status) (Status, error) {
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for wake.Sleep(watching, stallPatience, nil) && c.current() == nil {
			timed, cancel := context.WithTimeout(watching, stallPatience)
			_, err := callOwner(timed, c, pingOp, none{})
			cancel()
			if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
				stop(errStalled)
			}
		}
	}()
	next, err := call(watching, c, statusOp, &last)
	if err == nil || !errors.Is(context.Cause(watching), errStalled) {
		return next, err
	}
	last.Stalled = true
	last.Fault = fmt.Sprintf("process %d has this profile open and does not answer; if it is suspended, bring it back with fg, or end it", c.ownerPID.Load())
	return last, nil
}
