package homes

import (
	"context"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
)

// chore is work that both a sync and a worker want done on each new connection.
type chore struct {
	turn   wake.Turn
	doneOn *session.Conn
}

// do runs work, unless that has succeeded on conn already and is not wanted again.
func (c *chore) do(ctx context.Context, conn *session.Conn, again bool, work func() error) error {
	if err := c.turn.Take(ctx); err != nil {
		return err
	}
	defer c.turn.Release()
	if c.doneOn == conn && !again {
		return nil
	}
	c.doneOn = nil
	if err := work(); err != nil {
		return err
	}
	c.doneOn = conn
	return nil
}
