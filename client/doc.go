// Package client is Godwit's engine and Go API: an account, its contacts, chats, groups and
// channels, kept in an encrypted profile on disk.
//
// [Create] makes a profile and [Open] opens one. One process at a time owns a profile and runs its
// engine. Any other that opens it becomes a guest, whose calls go through a private socket, and
// takes over when the owner exits. A [Client] works the same either way.
//
// Reading never waits for the network, and neither does [Client.Send], which stores a message in
// the outbox. [Client.Wait] tells what became of it, and [Client.Changes] all else that happens.
package client
