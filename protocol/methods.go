package protocol

// Method is a client method and the HTTP verb that it is called with. A verb of "" means that it
// exists only on WebSocket.
type Method struct{ Name, Verb string }

// The base methods. device.state.resolve has two forms.
var (
	RelayDescriptor    = Method{"relay.descriptor", "GET"}
	RelayInfo          = Method{"relay.info", "GET"}
	AuthChallenge      = Method{"auth.challenge", "POST"}
	AuthDeviceVerify   = Method{"auth.device.verify", "POST"}
	AuthAccountVerify  = Method{"auth.account.verify", "POST"}
	DeviceStatePublish = Method{"device.state.publish", "PUT"}
	DeviceStateResolve = Method{"device.state.resolve", "GET"}
	DeviceStateQuery   = Method{"device.state.resolve", "POST"}
	ProfilePublish     = Method{"profile.publish", "PUT"}
	ProfileResolve     = Method{"profile.resolve", "GET"}
	RoutePublish       = Method{"account.route.publish", "PUT"}
	RouteResolve       = Method{"account.route.resolve", "GET"}
	MessageSend        = Method{"message.send", "POST"}
	MessageStatus      = Method{"message.delivery.status", "GET"}
	TimelineSync       = Method{"message.timeline.sync", "GET"}
)

// The base notifications.
const (
	NotifyDeviceState = "device.state.changed"     // a [Revision]
	NotifyTimeline    = "message.timeline.changed" // a [Head]
)

// None stands for the parameters or the result of a method that has none.
type None struct{}

// AccountParams holds the parameters of the methods that take only an account.
type AccountParams struct {
	Account AccountID `json:"account"`
}

// Head holds the parameters of message.timeline.changed.
type Head struct {
	Head int64 `json:"head"`
}

// Info is the result of relay.info.
type Info struct {
	RelayID    RelayID `json:"relay_id"`
	Name       string  `json:"name"`
	ServerTime int64   `json:"server_time"`
	Limits     Limits  `json:"limits"`
	InfoExtension
}

// Check implements [Checker].
func (i Info) Check() error {
	return First(CheckText("name", i.Name, MaxNameSize), Require(i.Limits.MessageRetention > 0, "message_retention must be positive"))
}

// Limits is a relay's published policy. Times are in seconds.
type Limits struct {
	MessageRetention         int64  `json:"message_retention"`
	ChannelTimelineRetention int64  `json:"channel_timeline_retention,omitzero"`
	MaxChannelSubscriptions  *int64 `json:"max_channel_subscriptions,omitzero"`
	GroupMessageRetention    int64  `json:"group_message_retention,omitzero"`
	MaxGroupMembers          int64  `json:"max_group_members,omitzero"`
	MaxGroupSubscriptions    *int64 `json:"max_group_subscriptions,omitzero"`
	MaxGroupInviteTTL        int64  `json:"max_group_invite_ttl,omitzero"`
}

// The statuses of a [PublishResult].
const (
	StateAccepted = "accepted"
	StateStaged   = "staged"
)

// PublishResult is the result of device.state.publish.
type PublishResult struct {
	Status      string `json:"status"`
	StagedUntil int64  `json:"staged_until,omitzero"`
}

// Check implements [Checker].
func (r PublishResult) Check() error {
	return Require(r.Status == StateAccepted && r.StagedUntil == 0 || r.Status == StateStaged && r.StagedUntil > 0,
		"status must be accepted, or staged with staged_until")
}
