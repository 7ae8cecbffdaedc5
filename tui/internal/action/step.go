package action

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
)

// Step is what happens next: a [*Page], a [*Call], or one of the types below. Nil does nothing.
type Step interface{ isStep() }

type (
	// Done reports success. It closes the page that led to it, unless that is a view.
	Done struct{ Text string }
	// Fail says why something was not done. The page that led to it stays.
	Fail struct{ Err error }
	// Again takes note of an answer, and puts the same question again.
	Again struct{ Text string }
	// Close closes a page and those over it: Page, or all, or else the one that led here.
	Close struct {
		Page *Page
		All  bool
	}
	// Open closes all pages and shows a chat.
	Open struct {
		Chat client.Chat
		Note Para
	}
	// Show closes all pages and shows a message in its chat.
	Show struct{ Message client.Message }
	// Run starts another action, even one that is not on offer.
	Run struct{ Name, Arg string }
	// Copy hands over text: on the clipboard, or on a line of its own.
	Copy struct{ Text string }
	// Ready ends the welcome: there is an account now.
	Ready struct{ Note string }
	// Steps are taken in turn. Only the last may wait for anything.
	Steps []Step
)

// Call is work that must not hold up the front end.
type Call struct {
	// Busy says what is going on. The page that led here takes no input meanwhile, unless this is empty.
	Busy string
	// Title opens a page to wait in, which the next step replaces.
	Title string
	// Long work has no time limit. Its outcome is told even if its page was closed.
	Long bool
	// Stoppable work is ended by an empty line in plain mode.
	Stoppable bool
	// OverTor says that Tor may have to start first.
	OverTor bool
	// Ordered work runs after all earlier writes, and is finished before quitting.
	Ordered bool

	Work func(ctx context.Context, report func(Progress)) error
	// Then is given the error of Work.
	Then func(error) Step
}

// Progress is how far a long call has got, or else a page to show while it lasts.
type Progress struct {
	Text        string
	Done, Total int
	Page        *Page
}

func (*Page) isStep() {}
func (*Call) isStep() {}
func (Done) isStep()  {}
func (Fail) isStep()  {}
func (Again) isStep() {}
func (Close) isStep() {}
func (Open) isStep()  {}
func (Show) isStep()  {}
func (Run) isStep()   {}
func (Copy) isStep()  {}
func (Ready) isStep() {}
func (Steps) isStep() {}

// Job is work with no result.
type Job = func(context.Context) error

// Fetch makes a call, and goes on with its result.
func Fetch[T any](busy string, work func(context.Context) (T, error), then func(T) Step) *Call {
	var value T
	return &Call{
		Busy: busy,
		Work: func(ctx context.Context, _ func(Progress)) (err error) {
			value, err = work(ctx)
			return err
		},
		Then: func(err error) Step {
			if err != nil {
				return Fail{err}
			}
			return then(value)
		},
	}
}

// After does a job, and goes on with next if it succeeds.
func After(busy string, job Job, next Step) *Call {
	return Fetch(busy, func(ctx context.Context) (Step, error) { return next, job(ctx) }, func(next Step) Step { return next })
}

// Working is what a call says that is over in a moment.
const Working = "Working…"

// Do does a job, and says done.
func Do(done string, job Job) *Call { return After(Working, job, Done{done}) }

// Long does work with no time limit, and says what it returns.
func Long(busy string, work func(context.Context, func(Progress)) (string, error)) *Call {
	var outcome string
	return &Call{
		Busy: busy, Long: true,
		Work: func(ctx context.Context, report func(Progress)) (err error) {
			outcome, err = work(ctx, report)
			return err
		},
		Then: func(err error) Step {
			if err != nil {
				return Fail{err}
			}
			return Done{outcome}
		},
	}
}

// Under has the call wait in a page of its own.
func (c *Call) Under(title string) *Call {
	c.Title = title
	return c
}

// With makes a job of a client's method that takes one string.
func With(method func(context.Context, string) error, arg string) Job {
	return func(ctx context.Context) error { return method(ctx, arg) }
}

// WithoutResult is [With] for a method whose result is not needed.
func WithoutResult[T any](method func(context.Context, string) (T, error), arg string) Job {
	return func(ctx context.Context) error {
		_, err := method(ctx, arg)
		return err
	}
}

// Refuse fails because of what was typed. The hint may be empty.
func Refuse(message, hint string) Fail {
	return Fail{&client.Error{Code: client.CodeBadInput, Message: message, Hint: hint}}
}

// UseLink starts the action that suits a link. Each of them asks before it acts.
func UseLink(link string) Step {
	switch kind, err := client.LinkKind(link); {
	case err != nil:
		return Fail{err}
	case kind == "device":
		return Refuse("that link adds a new device to an account", "use it on a device that has no account yet")
	case kind == "relay":
		return Run{"move", link}
	case kind == "group" || kind == "channel":
		return Run{"join", link}
	}
	return Run{"add", link}
}

// IsLink reports whether text holds a link of one of these kinds, or of any kind if none is given.
func IsLink(text string, kinds ...string) bool {
	kind, err := client.LinkKind(text)
	return err == nil && (kinds == nil || slices.Contains(kinds, kind))
}
