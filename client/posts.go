package client

import "context"

// LoadOlderPosts fetches a page of posts from before the oldest one stored, and says whether the
// host may have more. They count as read. They come as one [ChatChanged], not as new messages:
// read them with [Client.Messages]. It does nothing unless [ChannelInfo.Older] is set.
func (c *Client) LoadOlderPosts(ctx context.Context, channel string) (more bool, err error) {
	return call(ctx, c, olderPostsOp, channel)
}

// ReportPost brings a post to the attention of the host's operator, who learns the user's account.
// A reason is required. It replaces the user's earlier report of that post, and needs the host.
func (c *Client) ReportPost(ctx context.Context, messageID, reason string) error {
	if err := checkText("the reason", reason); err != nil {
		return err
	}
	return do(ctx, c, reportPostOp, postParams{messageID, reason})
}

type postParams struct{ ID, Text string }
