package tui

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/godwit-im/godwit/tui/internal/dialog"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// callTimeout bounds a call that may wait for a relay. Each connection has a limit of its own, so
// this one is long enough for Tor to start and to find an address.
const callTimeout = 4 * time.Minute

// result is the end of a command: what to do about it, back in the event loop.
type result func() tea.Cmd

// call runs work away from the event loop, and hands its outcome to then. work
// may use only what never changes in the model: its client, options and environment.
func call[T any](ctx context.Context, work func(context.Context) (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		value, err := work(ctx)
		if ctx.Err() != nil { // the screen is closing
			return nil
		}
		return result(func() tea.Cmd { return then(value, err) })
	}
}

// ask is call for something that the user waits for in a dialog, which shows
// busy meanwhile and any failure afterwards. If they have closed it by then,
// then is not run, so that nothing takes the focus late.
func ask[T any](m *model, d *dialog.Dialog, busy string, work func(context.Context) (T, error), then func(T) tea.Cmd) tea.Cmd {
	d.Busy = busy
	return call(m.ctx, timed(work), func(value T, err error) tea.Cmd {
		d.Busy = ""
		switch {
		case err != nil:
			m.failIn(d, err)
		case slices.Contains(m.dialogs, d):
			return then(value)
		}
		return nil
	})
}

func timed[T any](work func(context.Context) (T, error)) func(context.Context) (T, error) {
	return func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return work(ctx)
	}
}

// job is work with no result.
type job func(context.Context) error

func (j job) valued(ctx context.Context) (struct{}, error) { return struct{}{}, j(ctx) }

// finish does a dialog's job, closes it, and says what was done.
func (m *model) finish(d *dialog.Dialog, done string, work job) tea.Cmd {
	return ask(m, d, "Working…", work.valued, func(struct{}) tea.Cmd {
		m.close(d)
		m.say(done)
		return m.reloadDialogs()
	})
}

// within does a job for a dialog that stays open.
func (m *model) within(d *dialog.Dialog, done string, work job) tea.Cmd {
	return ask(m, d, "Working…", work.valued, func(struct{}) tea.Cmd {
		m.say(done)
		return m.reloadDialogs()
	})
}

// do runs a job that has no dialog, and says how it went.
func (m *model) do(done string, work job) tea.Cmd {
	return call(m.ctx, timed(work.valued), func(_ struct{}, err error) tea.Cmd {
		if err != nil {
			m.failIn(nil, err)
		} else {
			m.say(done)
		}
		return nil
	})
}

// write runs a job after all earlier writes, so that messages keep the order in
// which they were typed. It starts at once and is waited for on quitting, so that
// none is lost. A nil then only reports a failure.
func (m *model) write(work job, then func(error) tea.Cmd) tea.Cmd {
	var err error
	earlier, done := m.lastWrite, make(chan struct{})
	m.lastWrite = done
	go func() {
		defer close(done)
		<-earlier
		err = work(context.WithoutCancel(m.ctx))
	}()
	return func() tea.Msg {
		<-done
		switch {
		case then != nil:
			return result(func() tea.Cmd { return then(err) })
		case err != nil:
			return result(func() tea.Cmd { m.failIn(nil, err); return nil })
		}
		return nil
	}
}

// live opens a dialog that shows what read returns, afresh after every change.
// One read runs at a time, so an old answer never replaces a newer one.
func live[T any](m *model, d *dialog.Dialog, read func(context.Context) (T, error), show func(T)) tea.Cmd {
	var reading, stale bool
	d.Reload = func() tea.Cmd {
		if stale = reading; reading {
			return nil
		}
		reading = true
		return call(m.ctx, timed(read), func(value T, err error) tea.Cmd {
			if reading = false; err != nil {
				d.Note = dialog.Para{Text: words.Error(err), Tone: theme.Bad}
			} else {
				show(value)
			}
			if stale {
				return d.Reload()
			}
			return nil
		})
	}
	return m.push(d)
}

// after runs then in the event loop once a time has passed.
func after(wait time.Duration, then func() tea.Cmd) tea.Cmd {
	return tea.Tick(wait, func(time.Time) tea.Msg { return result(then) })
}

// toil does a dialog's long job, with no time limit. What work reports is shown
// meanwhile, and what it returns at the end, even if the dialog was closed.
// failed, which may be nil, can adjust the dialog for another try.
func (m *model) toil(d *dialog.Dialog, busy string, work func(ctx context.Context, report func(string)) (string, error), failed func(error)) tea.Cmd {
	var outcome string
	var err error
	d.Busy = busy
	return m.background(func(report func(string)) { outcome, err = work(m.ctx, report) }, func(progress string) { d.Busy = progress }, func() tea.Cmd {
		if err == nil {
			m.close(d)
			m.say(outcome)
			return nil
		}
		if m.failIn(d, err); failed != nil {
			failed(err)
		}
		return nil
	})
}

// background starts work, which quitting waits for. show gets its reports in
// the event loop, less those that come faster than they can be drawn.
func (m *model) background(work func(report func(string)), show func(string), then func() tea.Cmd) tea.Cmd {
	reports, done := make(chan string, 1), make(chan struct{})
	m.jobs.Go(func() {
		defer close(done)
		work(func(text string) {
			select {
			case reports <- text:
			default:
			}
		})
	})
	var next tea.Cmd
	next = func() tea.Msg {
		select {
		case text := <-reports:
			return result(func() tea.Cmd { show(text); return next })
		case <-done:
			return result(then)
		}
	}
	return next
}
