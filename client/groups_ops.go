package client

var (
	createGroupOp                                            op[createGroupParams, GroupInfo]
	joinGroupOp, groupOp, recoverGroupOp                     op[string, GroupInfo]
	groupNicknameOp, revokeGroupInviteOp                     op[groupText, none]
	leaveGroupOp, forgetGroupOp, rotateGroupOp, closeGroupOp op[string, none]
	manageGroupOp                                            op[manageGroupParams, none]
	findInGroupOp                                            op[groupText, string]
	groupRequestsOp                                          op[string, []Request]
	updateGroupOp                                            op[updateGroupParams, none]
	inviteToGroupOp                                          op[groupInviteParams, GroupInvite]
	groupInvitesOp                                           op[string, []GroupInvite]
)
