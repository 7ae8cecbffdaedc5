package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

// waitFlag is --wait: how far a message must get before the command ends.
type waitFlag struct{ choice }

var waitStates = map[string]client.State{
	"queued":    client.Queued,
	"relay":     client.RelayAccepted,
	"delivered": client.TargetAccepted,
}

func (w *waitFlag) addTo(cmd *cobra.Command) {
	w.choice = choice{"relay", []string{"queued", "relay", "delivered"}}
	cmd.Flags().Var(w, "wait", "wait until it is stored here, at your relay, or at theirs")
}

// on waits for a message that is already stored. So whatever goes wrong with the waiting itself is
// reported as unfinished: any other error would make a script send the message again.
func (w waitFlag) on(ctx context.Context, c *client.Client, id string) (client.Receipt, error) {
	receipt, err := c.Wait(ctx, id, waitStates[w.value])
	if code := client.ErrorCode(err); err == nil || code == client.CodeRefused || code == client.CodeUnfinished {
		return receipt, err
	}
	if receipt.State == "" {
		receipt = client.Receipt{State: client.SubmissionUnknown, MayHaveArrived: true}
	}
	return receipt, &client.Error{Code: client.CodeUnfinished, Message: "it is stored, but could not be followed: " + output.Explain(err).Message}
}

// ifSent is on for a call that may have had nothing to send, in which case nothing is outstanding.
func (w waitFlag) ifSent(ctx context.Context, c *client.Client, id string) (client.Receipt, error) {
	if id == "" {
		return client.Receipt{State: client.TargetAccepted}, nil
	}
	return w.on(ctx, c, id)
}

// sentRecord is one line even when the wait fails, so that a script gets the ID with the error.
type sentRecord struct {
	ID   string `json:"id"`
	Chat string `json:"chat"`
	output.Receipt
	Error *output.Problem `json:"error,omitzero"`
}

// awaitSent waits for a message until ctx ends, and prints its receipt.
func (a *app) awaitSent(ctx context.Context, c *client.Client, chat, id string, wait waitFlag) error {
	receipt, err := wait.on(ctx, c, id)
	a.out.Resultf(sentRecord{id, chat, output.Receipt(receipt), output.Explain(err)}, "%s  %s", id, output.DescribeReceipt(receipt))
	return output.Reported(err)
}
