package relay

import "github.com/godwit-im/godwit/relay/internal/channelhost"

func init() { modules = append(modules, channelhost.Register) }
