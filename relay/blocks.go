package relay

import "github.com/godwit-im/godwit/relay/internal/blocklist"

func init() { modules = append(modules, blocklist.Register) }
