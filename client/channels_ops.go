package client

var (
	createChannelOp                                 op[createChannelParams, ChannelInfo]
	followChannelOp, channelOp                      op[string, ChannelInfo]
	unfollowChannelOp, closeChannelOp, deletePostOp op[string, none]
	updateChannelOp                                 op[updateChannelParams, none]
	channelModeratorOp                              op[channelModeratorParams, none]
	olderPostsOp                                    op[string, bool]
	editPostOp, reportPostOp                        op[postParams, none]
)
