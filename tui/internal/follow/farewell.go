package follow

import (
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// Farewell says on quitting what is left unsent and, unless service is nil, whether Godwit stays on.
func Farewell(ctx context.Context, c *client.Client, service action.Service) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	var sentences []string
	if status, err := c.Status(ctx); err == nil && status.Queued > 0 {
		sentences = append(sentences, words.Count(status.Queued, "message")+" still queued. Sending goes on whenever Godwit is running.")
	}
	if service != nil {
		sentences = append(sentences, whetherOn(ctx, c, service))
	}
	return strings.Join(sentences, " ")
}

func whetherOn(ctx context.Context, c *client.Client, service action.Service) string {
	state, _ := service.State(ctx) // one that cannot be asked is not counted on
	if state.Running {
		return "Godwit stays on in the background."
	}
	if on, _ := c.StaysOn(ctx); on {
		return "Godwit stays on while it runs elsewhere on this computer."
	}
	if state.Installed {
		return "Godwit is off: its service is " + inert.Line(state.Summary) + ". See godwit service status."
	}
	return "Godwit is off until you open it again. /stay keeps it on."
}
