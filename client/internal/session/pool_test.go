package session

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"
)

// gatedOwner fails each try with the error that the test hands it.
type gatedOwner struct {
	Owner
	started chan struct{}
	outcome chan error
}

func (o gatedOwner) Prepare(ctx context.Context, _ Target) (Approach, error) {
	select {
	case o.started <- struct{}{}:
		return Approach{}, <-o.outcome
	case <-ctx.Done():
		return Approach{}, ctx.Err()
	}
}

func TestARetryIsNotAnsweredByAnEarlierTry(t *testing.T) {
	owner := gatedOwner{started: make(chan struct{}), outcome: make(chan error)}
	pool := NewPool(&Dialer{Now: time.Now}, owner, slog.New(slog.DiscardHandler))
	defer pool.Close()
	got := make(chan error)
	go func() {
		_, err := pool.Conn(t.Context(), Target{})
		got <- err
	}()
	earlier, later := errors.New("earlier"), errors.New("later")
	<-owner.started
	pool.Retry()
	owner.outcome <- earlier
	<-owner.started
	owner.outcome <- later
	if err := <-got; !errors.Is(err, later) {
		t.Errorf("the caller was given %v", err)
	}
}
