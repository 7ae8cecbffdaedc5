package relay

import "github.com/godwit-im/godwit/relay/internal/module"

// modules are the services that every relay hosts. Each adds itself from a file
// of its own.
var modules []module.Register
