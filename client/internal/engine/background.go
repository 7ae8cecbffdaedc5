package engine

import (
	"context"
	"time"
)

// WhileOnline runs round after commits, and when the time that it returned has passed, but only
// once the engine has gone online. Call it before the engine is used.
func (e *Engine) WhileOnline(round func(context.Context) (time.Duration, error)) {
	e.upkeep(func(ctx context.Context) (time.Duration, error) {
		if !e.Health().Online {
			return time.Second, nil // going online need not commit anything
		}
		return round(ctx)
	})
}

// WhileOpen is [Engine.WhileOnline] for work that needs no network.
func (e *Engine) WhileOpen(round func(context.Context) (time.Duration, error)) { e.upkeep(round) }
