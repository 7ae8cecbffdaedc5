// Godwit-bench measures Godwit beside NATS JetStream, Prosody and WeeChat, on loopback, and prints
// the ratios with their targets. Run it from the module's folder, on Linux:
//
//	go run ./cmd/godwit-bench
//
// docs/performance.md describes the method.
package main
