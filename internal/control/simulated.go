package control

import (
	"context"
	"net"
	"sync"
)

// Socket stands for a folder's socket in a simulation, where a real one would hold the fake clock still.
type Socket interface {
	Listen() (net.Listener, error)
	Dial(context.Context) (net.Conn, error)
}

var simulated sync.Map // of Socket, by folder

// Simulate has this process use s for the folder dir, until undo is called.
func Simulate(dir string, s Socket) (undo func()) {
	simulated.Store(dir, s)
	return func() { simulated.Delete(dir) }
}

func listen(dir, path string) (net.Listener, error) {
	if s, ok := simulated.Load(dir); ok {
		return s.(Socket).Listen()
	}
	return net.Listen("unix", path)
}

func dial(ctx context.Context, dir, path string) (net.Conn, error) {
	if s, ok := simulated.Load(dir); ok {
		return s.(Socket).Dial(ctx)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
