package message

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/delivery"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/cmd/godwit/internal/tune"
)

// linesAhead is how many lines may be stored beyond the one whose receipt is awaited, and those that came with the last.
const linesAhead = 256

type queuedLine struct {
	id string
	at time.Time
}

// sendLines stores each line as it comes, and prints the receipts in the same order.
func sendLines(ctx context.Context, env *cli.Env, c *client.Client, name string, message client.Outgoing, wait delivery.WaitFlag) error {
	chat, err := lookup.Recipient(ctx, c, name)
	if err != nil {
		return err
	}
	defer tune.Runtime(tune.BulkHeadroom)()
	queued := make(chan queuedLine, linesAhead)
	var inputErr error
	go func() {
		defer close(queued)
		inputErr = queueLines(ctx, c, chat, message, queued)
	}()

	var worst error
	var progress time.Time
	stalled := false
	for line := range queued {
		// --timeout is the longest wait without progress. Once it has passed, a backlog is only
		// reported, so that a relay that is down costs one wait and not one for each line.
		deadline := line.at
		if progress.After(deadline) {
			deadline = progress
		}
		if !stalled || len(queued) == 0 {
			deadline = deadline.Add(env.Timeout())
		}
		waiting, cancel := context.WithDeadline(ctx, deadline)
		err := delivery.Await(waiting, env.Out, c, chat, line.id, wait)
		cancel()
		stalled = client.ErrorCode(err) == client.CodeUnfinished
		if !stalled {
			progress = time.Now()
		}
		if err != nil && client.ErrorCode(worst) != client.CodeRefused {
			worst = err
		}
	}
	if inputErr != nil {
		return inputErr
	}
	return worst
}

// queueLines skips blank lines, and stops at the first that cannot be sent.
func queueLines(ctx context.Context, c *client.Client, chat string, message client.Outgoing, queued chan<- queuedLine) error {
	passed, stored := 0, 0
	for lines, err := range input.Lines(ctx, os.Stdin) {
		for len(lines) > 0 && err == nil {
			var ids []string
			ids, err = queueAll(ctx, c, chat, message, lines)
			for _, id := range ids {
				queued <- queuedLine{id, time.Now()}
			}
			done := len(ids)
			if client.ErrorCode(err) == client.CodeEmptyMessage {
				done, err = done+1, nil
			}
			lines, passed, stored = lines[done:], passed+done, stored+len(ids)
		}
		switch number := passed + 1; {
		case err == nil:
		case stored == 0:
			return fmt.Errorf("line %d: %w", number, err)
		default:
			return &client.Error{
				Code:    output.CodePartlySent,
				Message: fmt.Sprintf("line %d: %s", number, output.Explain(err).Message),
				Hint:    fmt.Sprintf("the lines before it are stored; send again from line %d only", number),
			}
		}
	}
	if stored == 0 {
		return &client.Error{Code: client.CodeEmptyMessage, Message: "standard input has no line to send", Hint: "give at least one line that is not blank"}
	}
	return nil
}

// queueAll stores lines in one commit, up to the first that is blank or cannot be sent.
func queueAll(ctx context.Context, c *client.Client, chat string, message client.Outgoing, lines []string) ([]string, error) {
	var messages []client.Outgoing
	for _, line := range lines {
		message.Text = line
		messages = append(messages, message)
	}
	// A signal must not leave it unknown whether they were stored.
	ids, err := c.SendAll(context.WithoutCancel(ctx), chat, messages)
	return ids, lookup.WithMessageHint(err)
}
