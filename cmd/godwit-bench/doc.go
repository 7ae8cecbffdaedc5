// Godwit-bench measures Godwit beside NATS JetStream, Prosody and WeeChat, on loopback with and
// without delay, and prints the figures with their targets. On Linux, from the top of the repository:
//
//	go -C cmd/godwit-bench run .
//
// It is a module of its own, so that Godwit does not depend on its peers' libraries. go.work joins it
// to the Godwit in this checkout; "go mod tidy" ignores that file, so here it needs -e.
//
// docs/performance.md describes the method.
package main
