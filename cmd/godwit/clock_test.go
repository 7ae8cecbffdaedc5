//go:build unix

package main

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/godwit-im/godwit/test/testnet"
)

// relaySkew is the key of how far a script's relay is ahead of this computer.
type relaySkew struct{}

// addClockedRelay gives the scripts that are named after it a relay, at $RELAY, whose clock can be set.
func addClockedRelay(t *testing.T, env *testscript.Env) {
	if strings.HasSuffix(env.WorkDir, "clock") {
		ahead := new(atomic.Int64)
		env.Values[relaySkew{}] = ahead
		now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		env.Setenv("RELAY", testnet.Relay(t, testnet.Clock(now)).Link())
	}
}

// skew DURATION puts the relay's clock ahead.
func skew(ts *testscript.TestScript, args []string) {
	ahead, err := time.ParseDuration(args[0])
	ts.Check(err)
	ts.Value(relaySkew{}).(*atomic.Int64).Store(int64(ahead))
}
