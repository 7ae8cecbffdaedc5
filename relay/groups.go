package relay

import "github.com/godwit-im/godwit/relay/internal/grouphost"

func init() { modules = append(modules, grouphost.Register) }
