package ui

import (
	"context"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/action"
)

// CallTimeout bounds a call that may wait for a relay. Each connection has a limit of its own, so
// this one is long enough for Tor to start and to find an address.
const CallTimeout = 4 * time.Minute

// Result is the message that ends a command: what to do about it, back in the event loop.
type Result func() tea.Cmd

// Loop runs work away from the event loop.
type Loop struct {
	// Ctx ends when the screen closes.
	Ctx       context.Context
	lastWrite <-chan struct{} // closed once every write so far has ended
	jobs      sync.WaitGroup
}

// NewLoop returns a loop with nothing under way.
func NewLoop(ctx context.Context) *Loop {
	idle := make(chan struct{})
	close(idle)
	return &Loop{Ctx: ctx, lastWrite: idle}
}

// Wait returns once all writes and background jobs have ended.
func (l *Loop) Wait() {
	<-l.lastWrite
	l.jobs.Wait()
}

// Call runs work, and hands its outcome to then unless ctx has ended. work must not touch the screen's state.
func Call[T any](ctx context.Context, work func(context.Context) (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		value, err := work(ctx)
		if ctx.Err() != nil {
			return nil
		}
		return Result(func() tea.Cmd { return then(value, err) })
	}
}

// Timed bounds work by [CallTimeout].
func Timed[T any](work func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, CallTimeout)
		defer cancel()
		return work(ctx)
	}
}

// After runs then in the event loop once a time has passed.
func After(wait time.Duration, then func() tea.Cmd) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return Result(then) })
}

// Write runs a job after all earlier writes, so that messages keep the order in which they were
// typed. It starts at once and is waited for on quitting, so that none is lost. A nil succeeded
// spares the screen a redraw.
func (l *Loop) Write(job action.Job, succeeded Result, failed func(error) tea.Cmd) tea.Cmd {
	var err error
	earlier, done := l.lastWrite, make(chan struct{})
	l.lastWrite = done
	go func() {
		defer close(done)
		<-earlier
		err = job(context.WithoutCancel(l.Ctx))
	}()
	return func() tea.Msg {
		<-done
		switch {
		case err != nil:
			return Result(func() tea.Cmd { return failed(err) })
		case succeeded != nil:
			return succeeded
		}
		return nil
	}
}

// Background starts work, which quitting waits for. show gets its reports in the event loop, less
// those that come faster than they can be drawn.
func (l *Loop) Background(work func(context.Context, func(action.Progress)) error, show func(action.Progress), then func(error) tea.Cmd) tea.Cmd {
	reports, done := make(chan action.Progress, 1), make(chan error, 1)
	l.jobs.Go(func() {
		done <- work(l.Ctx, func(p action.Progress) {
			select {
			case reports <- p:
			default:
			}
		})
	})
	var next tea.Cmd
	next = func() tea.Msg {
		select {
		case p := <-reports:
			return Result(func() tea.Cmd { show(p); return next })
		case err := <-done:
			return Result(func() tea.Cmd { return then(err) })
		}
	}
	return next
}
