// Package delivery waits for what a command has put in the outbox, and prints how far it has got.
package delivery

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// WaitFlag is --wait: how far a message must get before the command ends.
type WaitFlag struct{ state cli.Choice }

var waitStates = map[string]client.State{
	"queued":    client.Queued,
	"relay":     client.RelayAccepted,
	"delivered": client.TargetAccepted,
}

// AddTo adds the flag.
func (w *WaitFlag) AddTo(cmd *cobra.Command) {
	w.state = cli.Choice{Value: "relay", Allowed: []string{"queued", "relay", "delivered"}}
	cmd.Flags().Var(&w.state, "wait", "wait until it is stored here, at your relay, or at theirs")
}

// Wait waits for a message that is already stored. So whatever goes wrong with the waiting itself is
// reported as unfinished: any other error would make a script send the message again.
func (w WaitFlag) Wait(ctx context.Context, c *client.Client, id string) (client.Receipt, error) {
	receipt, err := c.Wait(ctx, id, waitStates[w.state.Value])
	if code := client.ErrorCode(err); err == nil || code == client.CodeRefused || code == client.CodeUnfinished {
		return receipt, err
	}
	if receipt.State == "" {
		receipt = client.Receipt{State: client.SubmissionUnknown, MayHaveArrived: true}
	}
	return receipt, &client.Error{Code: client.CodeUnfinished, Message: "it is stored, but could not be followed: " + output.Explain(err).Message}
}

// WaitIfSent is Wait for a call that may have had nothing to send, in which case nothing is outstanding.
func (w WaitFlag) WaitIfSent(ctx context.Context, c *client.Client, id string) (client.Receipt, error) {
	if id == "" {
		return client.Receipt{State: client.TargetAccepted}, nil
	}
	return w.Wait(ctx, c, id)
}

// sentRecord is one line even when the wait fails, so that a script gets the ID with the error.
type sentRecord struct {
	ID   string `json:"id"`
	Chat string `json:"chat"`
	output.Receipt
	Error *output.Problem `json:"error,omitzero"`
}

// Await waits for a message until ctx ends, and prints its receipt.
func Await(ctx context.Context, out *output.Printer, c *client.Client, chat, id string, wait WaitFlag) error {
	receipt, err := wait.Wait(ctx, c, id)
	out.Resultf(sentRecord{id, chat, output.Receipt(receipt), output.Explain(err)}, "%s  %s", id, output.DescribeReceipt(receipt))
	return output.Reported(err)
}

// PrintChange waits for what a change has sent, and prints it under the ID of what was changed.
func PrintChange(ctx context.Context, out *output.Printer, c *client.Client, id, sent, done string, wait WaitFlag) error {
	receipt, err := wait.WaitIfSent(ctx, c, sent)
	out.Resultf(struct {
		ID string `json:"id"`
		output.Receipt
		Error *output.Problem `json:"error,omitzero"`
	}{id, output.Receipt(receipt), output.Explain(err)}, "%s%s.", done, output.When(sent != "", " ("+output.DescribeReceipt(receipt)+")"))
	return output.Reported(err)
}

// Flush gives what a command has queued on the side one chance to leave before the process exits.
func Flush(ctx context.Context, env *cli.Env, c *client.Client) error {
	status, err := c.Status(ctx)
	if err != nil || status.Queued == 0 {
		return err
	}
	ctx, cancel := env.WithTimeout(ctx)
	defer cancel()
	if synced, err := c.Sync(ctx); err != nil || synced.Pending > 0 {
		env.Out.Advise("Something is still on its way; see `godwit outbox`. It goes out whenever Godwit is running.")
	}
	return nil
}
