package relay

import "github.com/godwit-im/godwit/relay/internal/module"

// modules are the services that every relay hosts. Each adds itself from a file
// of its own.
var modules []module.Register

// extras are the operator's services. They run last in [Open], and may add to
// the relay's workers and closers.
var extras []func(*Relay) error
