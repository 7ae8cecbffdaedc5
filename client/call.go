package client

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"

	"github.com/godwit-im/godwit/client/internal/build"
	"github.com/godwit-im/godwit/internal/control"
)

type none struct{}

// op is something that the owner of a profile does, for itself or for a guest. If the owner stops
// midway, it is run again, so it must be safe to repeat. P and R travel as JSON.
type op[P, R any] struct {
	name string
	run  func(*owner, context.Context, P) (R, error)
}

// guestOps holds, by name, how each op is served to guests.
var guestOps = map[string]func(*owner) control.Handler{}

// signatures holds, by name, what each op takes and returns.
var signatures = map[string]build.Signature{}

// operations is the version of the socket: processes can work together if theirs are equal.
var operations = sync.OnceValue(func() string { return build.Fingerprint(signatures) })

func define[P, R any](name string, run func(*owner, context.Context, P) (R, error)) op[P, R] {
	defined := op[P, R]{name, run}
	signatures[name] = build.Signature{Params: reflect.TypeFor[P](), Result: reflect.TypeFor[R]()}
	guestOps[name] = func(o *owner) control.Handler {
		return control.Handle(func(ctx context.Context, params P) (R, error) { return defined.runOn(ctx, o, params) })
	}
	return defined
}

// defineDo is define for an op without a result.
func defineDo[P any](name string, run func(*owner, context.Context, P) error) op[P, none] {
	return define(name, func(o *owner, ctx context.Context, params P) (none, error) { return none{}, run(o, ctx, params) })
}

// runOn returns [control.ErrNoOwner] if the owner stopped before the op was done.
func (p op[P, R]) runOn(ctx context.Context, o *owner, params P) (result R, err error) {
	if !o.enter() {
		return result, control.ErrNoOwner
	}
	defer o.calls.Done()
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.ctx, cancel)()
	result, err = p.run(o, running, params)
	switch {
	case err == nil:
	case o.ctx.Err() != nil: // the op may have put being cut short into words of its own
		err = control.ErrNoOwner
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)):
		err = ctx.Err()
	default:
		err = public(err)
	}
	return result, err
}

var errClosed = &Error{Code: CodeFailed, Message: "the client is closed"}

func call[P, R any](ctx context.Context, c *Client, p op[P, R], params P) (result R, err error) {
	for c.ctx.Err() == nil {
		if o := c.current(); o != nil {
			result, err = p.runOn(ctx, o, params)
		} else {
			result, err = callOwner(ctx, c, p, params)
		}
		if !errors.Is(err, control.ErrNoOwner) {
			return result, err
		}
		if err := c.reattach(ctx); err != nil {
			return result, err
		}
	}
	return result, errClosed
}

func callOwner[P, R any](ctx context.Context, c *Client, p op[P, R], params P) (R, error) {
	calling, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	result, err := control.CallOn[R](calling, c.pool, p.name, params)
	switch refusal, ok := errors.AsType[*Error](err); {
	case ok:
		return result, &Error{Code: cmp.Or(refusal.Code, CodeFailed), Message: refusal.Message, Hint: refusal.Hint}
	case err == nil || errors.Is(err, control.ErrNoOwner):
		return result, err
	case ctx.Err() != nil:
		return result, ctx.Err()
	case c.ctx.Err() != nil:
		return result, errClosed
	}
	return result, public(err)
}

func do[P any](ctx context.Context, c *Client, p op[P, none], params P) error {
	_, err := call(ctx, c, p, params)
	return err
}
