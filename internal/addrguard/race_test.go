package addrguard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheNearestIsTriedFirstAndTorLast(t *testing.T) {
	hosts := []string{"a.onion", "relay.example.org", "192.168.1.2"}
	for name, c := range map[string]struct {
		failAfter time.Duration
		want      []string
	}{
		"silent":  {time.Minute, []string{"192.168.1.2 0s", "relay.example.org 250ms", "a.onion 3.25s"}},
		"refused": {0, []string{"192.168.1.2 0s", "relay.example.org 0s", "a.onion 0s"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var tried []string
			start := time.Now()
			_, err := Nearest(t.Context(), hosts, ClassifyHost, func(_ context.Context, host string) (io.Closer, error) {
				mu.Lock()
				tried = append(tried, fmt.Sprint(host, " ", time.Since(start)))
				mu.Unlock()
				time.Sleep(c.failAfter)
				return nil, errors.New(host)
			})
			if !slices.Equal(tried, c.want) || !strings.HasSuffix(err.Error(), ".onion") {
				t.Errorf("%s: tried %v, and failed with %v", name, tried, err)
			}
		})
	}
}

func TestAnOnionNameIsNeverLookedUp(t *testing.T) {
	if _, err := (Guard{Resolver: struct{ Resolver }{}}).Dialer(AllowPrivate)(t.Context(), "tcp", "a.onion:443"); !errors.Is(err, ErrNeedsTor) {
		t.Error(err)
	}
}
