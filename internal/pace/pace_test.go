package pace

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressRenewsADeadlineButDrippingDoesNot(t *testing.T) {
	for _, c := range []struct {
		rate        int64 // bytes a second, for ten minutes
		least, most time.Duration
	}{{0, 30 * time.Second, 30 * time.Second}, {10, 30 * time.Second, 31 * time.Second}, {4000, 10 * time.Minute, 11 * time.Minute}} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := WithProgress(t.Context(), 30*time.Second, func() int64 { return c.rate * int64(min(time.Since(start), 10*time.Minute)/time.Second) })
			defer cancel()
			<-ctx.Done()
			if took := time.Since(start); took < c.least || took > c.most || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
				t.Errorf("at %d bytes a second it ended after %v: %v", c.rate, took, context.Cause(ctx))
			}
		})
	}
}
