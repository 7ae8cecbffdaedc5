package relay

import (
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/channelhost"
	"github.com/godwit-im/godwit/relay/internal/grouphost"
	"github.com/godwit-im/godwit/relay/internal/presence"
	"github.com/godwit-im/godwit/relay/internal/rendezvous"
	"github.com/godwit-im/godwit/relay/internal/uploads"
)

func init() {
	rooms := uploads.Rooms{Group: grouphost.MayUpload, Channel: channelhost.MayUpload}
	modules = append(modules, rooms.Register, rendezvous.Register, presence.Register, accounts.ServeCarriedKeys)
}
