//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/godwit-im/godwit/internal/neorpc/neotest"
	"github.com/godwit-im/godwit/protocol"
)

const testNetwork = "neo:12345:0x1111111111111111111111111111111111111111"

// neoNode is the key of a script's Neo node.
type neoNode struct{}

// addNeoNode gives the scripts that are named after it a node on loopback, at $NEO_RPC, for $NETWORK.
func addNeoNode(t *testing.T, env *testscript.Env) {
	if strings.HasSuffix(env.WorkDir, "neo") {
		node := neotest.Start(t, testNetwork)
		env.Values[neoNode{}] = node
		env.Setenv("NEO_RPC", node.URL)
		env.Setenv("NETWORK", testNetwork)
	}
}

// register NAME STATUS enters the relay that "serve" started in the registry.
func register(ts *testscript.TestScript, args []string) {
	field(ts, []string{"endpoint", "endpoint", args[0] + ".out"})
	ts.Value(neoNode{}).(*neotest.Node).Set(protocol.RelayID(ts.Getenv(args[0]+"_id")), ts.Getenv("endpoint"), args[1])
}
