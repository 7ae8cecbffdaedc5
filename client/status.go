package client

import (
	"context"
	"time"
)

// Connection is the state of the link to the home relay.
type Connection string

// The states of the connection.
const (
	Offline    Connection = "offline"
	Connecting Connection = "connecting"
	Online     Connection = "online"
)

// Status is what the engine is doing now.
type Status struct {
	Connection Connection
	// Reason says why it is offline, and RetryAt when it tries again.
	Reason  string
	RetryAt time.Time
	// LastSync is when all that waited at the home relay had last been fetched.
	LastSync time.Time
	// Queued counts the outbox's entries that no relay is known to have, and Failed the failed ones.
	Queued, Failed int
	// Fault is a lasting problem apart from the connection, such as a full disk.
	Fault string
	// Move is set while the account is being established, moved or recovered, and after a move
	// has ended, until the next start.
	Move *Move
	// RetireTo is the link of the relay to which the home relay, in a signed notice, asks its users to move.
	RetireTo string
	// Transfer is set while history goes to, or comes from, another of the account's devices.
	Transfer *Transfer
	// Reencryption is set from a change of passphrase until nothing is under the old key.
	Reencryption *Reencryption
	// Reach says how far the home relay can be reached.
	Reach Reachability
	// Tor says how far Godwit's own Tor has come, while it is starting or if it has failed.
	Tor string
	// Unreached lists, by name, the chats in which something waits for someone who cannot be reached.
	Unreached []Unreached
	// Alone says why the embedded relay is connected to none of the relays that it deals with, if so.
	Alone string
	// Removed says why this device no longer counts as one of the account's. What it holds can still be read.
	Removed string
}

// Status returns the status now.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call(ctx, c, statusOp, (*Status)(nil))
}

// NextStatus waits until the status differs from last.
func (c *Client) NextStatus(ctx context.Context, last Status) (Status, error) {
	return call(ctx, c, statusOp, &last)
}

// Reconnect ends every back-off, so that connections and the outbox are tried at once.
func (c *Client) Reconnect(ctx context.Context) error { return do(ctx, c, reconnectOp, none{}) }
