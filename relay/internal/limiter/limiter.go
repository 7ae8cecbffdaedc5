// Package limiter limits request rates by key, in bounded memory.
package limiter

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/godwit-im/godwit/protocol"
)

// maxKeys bounds a limiter. The key that has been quiet longest is forgotten.
const maxKeys = 1 << 16

// Rate is a token bucket.
type Rate struct {
	PerSecond float64
	Burst     int
}

// Limiter is safe for concurrent use.
type Limiter struct {
	rate    Rate
	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
}

// New returns a limiter that gives each key its own bucket.
func New(r Rate) *Limiter {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxKeys, nil) // fails only without a size
	return &Limiter{rate: r, buckets: buckets}
}

// Take counts one request, or refuses it as rate_limited with the time to wait.
func (l *Limiter) Take(key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, ok := l.buckets.Get(key)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.rate.PerSecond), l.rate.Burst)
		l.buckets.Add(key, bucket)
	}
	if bucket.Allow() {
		return nil
	}
	wait := time.Duration((1 - bucket.Tokens()) / l.rate.PerSecond * float64(time.Second))
	return protocol.Errorf(protocol.RateLimited, "too many requests").After(max(wait, time.Second))
}
