package cli

import (
	"context"
	"os"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
)

// torTimeout replaces the default of --timeout where Tor may have to start and find an address.
const torTimeout = input.Duration(4 * time.Minute)

// Timeout is the longest wait for the network.
func (env *Env) Timeout() time.Duration { return time.Duration(env.timeout) }

// WithTimeout bounds one wait for the network.
func (env *Env) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, env.Timeout())
}

// WithKeyringTimeout says that the OS keyring is being waited for, and bounds that wait.
func (env *Env) WithKeyringTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	env.Out.Advise("Waiting for the OS keyring, which may be asking to be unlocked.")
	if !env.timeoutGiven && input.IsTerminal(os.Stderr) { // somebody has to find its prompt, and type
		return context.WithTimeout(ctx, 2*time.Minute)
	}
	return env.WithTimeout(ctx)
}

// WithPersonTimeout bounds a wait for somebody at another device. The link's own life does that, unless
// --timeout was given: its default is meant for networks, which are quicker than people.
func (env *Env) WithPersonTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if env.timeoutGiven {
		return env.WithTimeout(ctx)
	}
	return context.WithCancel(ctx)
}

// AllowTimeForLink says that a link needs Tor, and gives that time.
func (env *Env) AllowTimeForLink(link client.Reach) {
	if link == client.OverTor && client.TorInstalled() == nil {
		env.Out.Advise("This link may need Tor, which Godwit starts. The first time can take minutes.")
		env.AllowTimeForTor()
	}
}

// AllowTimeForTor lengthens the timeout, unless --timeout was given.
func (env *Env) AllowTimeForTor() {
	if !env.timeoutGiven {
		env.timeout = torTimeout
	}
}
