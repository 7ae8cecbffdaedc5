package group

import "github.com/godwit-im/godwit/protocol"

// The methods of group.host.v1, with their parameters and results. All need a device session.
var (
	MethodCreate  = method("group.create", "POST")  // [CreateParams]
	MethodResolve = method("group.resolve", "GET")  // [ResolveParams] → [Summary]
	MethodSync    = method("group.sync", "GET")     // [SyncParams] → [Page]
	MethodClose   = method("group.close", "DELETE") // [Operation]

	MethodInviteCreate  = method("group.invite.create", "POST")   // [Invite]
	MethodInviteResolve = method("group.invite.resolve", "GET")   // [InviteParams] → [InviteStatus]
	MethodInviteList    = method("group.invite.list", "GET")      // [ListParams] → [InviteList]
	MethodInviteRevoke  = method("group.invite.revoke", "DELETE") // [InviteParams]

	MethodApplicationSubmit  = method("group.application.submit", "POST")   // [Application]
	MethodApplicationList    = method("group.application.list", "GET")      // [ListParams] → [ApplicationList]
	MethodApplicationApprove = method("group.application.approve", "POST")  // [ApproveParams]
	MethodApplicationReject  = method("group.application.reject", "DELETE") // [RejectParams]

	MethodUpdate     = method("group.update", "PATCH")         // [Operation]
	MethodRoleUpdate = method("group.role.update", "PUT")      // [Operation]
	MethodTransfer   = method("group.owner.transfer", "POST")  // [Operation]
	MethodLeave      = method("group.member.leave", "DELETE")  // [Operation]
	MethodRemove     = method("group.member.remove", "DELETE") // [Operation]
	MethodBan        = method("group.member.ban", "PUT")       // [Operation]
	MethodUnban      = method("group.member.unban", "DELETE")  // [Operation]

	MethodRecoverySubmit  = method("group.member.recovery.submit", "POST")   // [Recovery] → [Period]
	MethodRecoveryList    = method("group.member.recovery.list", "GET")      // [ListParams] → [RecoveryList]
	MethodRecoveryApprove = method("group.member.recovery.approve", "POST")  // [ApproveParams]
	MethodRecoveryReject  = method("group.member.recovery.reject", "DELETE") // [RejectParams]

	MethodKeySync         = method("group.key.sync", "GET")                  // [SyncParams] → [KeyPage]
	MethodRotationPrepare = method("group.secret.rotation.prepare", "PATCH") // [PrepareParams] → [Prepared]
	MethodRotationCommit  = method("group.secret.rotation.commit", "POST")   // [Operation]

	MethodSend      = method("group.message.send", "POST") // [Envelope] → [Receipt]
	MethodSubscribe = method("group.subscribe", "")        // [SubscribeParams]
)

func method(name, verb string) protocol.Method { return protocol.Method{Name: name, Verb: verb} }

// The notifications of group.host.v1.
const (
	NotifyTimeline     = "group.timeline.changed"        // a [TimelineChanged]
	NotifyApplications = "group.application.changed"     // a [Ref]
	NotifyRecoveries   = "group.member.recovery.changed" // a [Ref]
)

const (
	// Capability announces what a Godwit host adds: the reasons of its refusals, and [NotifyAccess].
	Capability = "godwit.group.v1"
	// NotifyAccess, a [Ref], tells an account that cannot subscribe to a group that its standing
	// there has changed: its application was decided, or it was removed or banned.
	NotifyAccess = "godwit.group.access.changed"
)

// Ref names a group.
type Ref struct {
	Group ID `json:"group_id"`
}

// TimelineChanged holds the parameters of [NotifyTimeline].
type TimelineChanged struct {
	Group ID    `json:"group_id"`
	Head  int64 `json:"head"`
}
