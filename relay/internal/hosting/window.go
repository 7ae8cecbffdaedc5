package hosting

import (
	"context"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
)

// ServeWindows registers a window's method. take gets one message at least, and returns the sequences of those that it has stored.
func ServeWindows[M any](env core.Env, method protocol.Method, take func(context.Context, *api.Call, []M) ([]int64, error)) {
	api.Handle(env.API, method, api.DeviceSession, func(ctx context.Context, call *api.Call, w hostwire.Window) (taken hostwire.Taken, _ error) {
		messages, err := UntilRefused(w.Messages[:withinRate(call, len(w.Messages))], api.DecodeParams[M])
		if err == nil {
			taken.Sequences, err = take(ctx, call, messages)
		}
		return taken, err
	})
}

// UntilRefused returns what step makes of each item, up to the first that it refuses, which it must do
// before writing. Only the refusal of the very first is an error: a later one's sender learns of it
// by sending that item again.
func UntilRefused[T, R any](items []T, step func(T) (R, error)) (results []R, _ error) {
	for _, item := range items {
		result, err := step(item)
		if protocol.CodeOf(err) != "" && len(results) > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}
