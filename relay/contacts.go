package relay

import "github.com/godwit-im/godwit/relay/internal/contactlist"

func init() { modules = append(modules, contactlist.Register) }
