package channelhost

import (
	"context"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// reports is keyed by [reportPrefix] and the reporter's account. A report lasts as long as its post.
const reports relaystore.Table[Report] = "channel.report"

func reportPrefix(id channel.ID, sequence int64) string { return numbered(id, sequence) + "/" }

// Report is a reader's complaint about a post. Its Reason is the reader's own text.
type Report struct {
	channel.ReportParams
	Account protocol.AccountID `json:"account"`
	Device  protocol.DeviceID  `json:"device"`
	At      int64              `json:"at"`
}

func (h *Service) report(ctx context.Context, call *api.Call, p channel.ReportParams) (protocol.None, error) {
	if err := protocol.CheckText("reason", p.Reason, protocol.MaxNoteSize); err != nil {
		return protocol.None{}, err
	}
	if err := h.reportRate.Take(string(call.Account)); err != nil {
		return protocol.None{}, err
	}
	return h.write(ctx, p.ChannelID, func(t *timeline) error {
		if _, err := findPost(t.tx, p.Target); err != nil {
			return err
		}
		prefix := reportPrefix(t.id, p.Sequence)
		_, again, err := reports.Get(t.tx, prefix+string(call.Account))
		others, scanErr := t.tx.Scan(string(reports), relaystore.Keys{Prefix: prefix})
		if err := protocol.First(err, scanErr); err != nil {
			return err
		}
		if !again && len(others) >= h.limits.reporters {
			return protocol.Errorf(protocol.RateLimited, "this post already has %d reports", len(others)).Because(channel.ReasonQuota)
		}
		return reports.Put(t.tx, prefix+string(call.Account), Report{p, call.Account, call.Device, t.now.Unix()})
	})
}

func (t *timeline) removeReports(sequence int64) error {
	records, err := t.tx.Scan(string(reports), relaystore.Keys{Prefix: reportPrefix(t.id, sequence)})
	for _, record := range records {
		err = protocol.First(err, reports.Delete(t.tx, record.Key))
	}
	return err
}

// Reported is a report with what its post says now.
type Reported struct {
	Report
	Post channel.Content
	// Cursor continues the list after this report.
	Cursor string
}

// Reports lists up to limit open reports for the operator, by channel and post. It starts after
// cursor, or at the beginning if that is empty.
func Reports(r relaystore.Reader, cursor string, limit int) ([]Reported, error) {
	found, err := reports.Scan(r, relaystore.Keys{After: cursor, Limit: limit})
	if err != nil {
		return nil, err
	}
	list := make([]Reported, len(found))
	for i, report := range found {
		post, err := findPost(r, report.Value.Target)
		if err != nil {
			return nil, err
		}
		state, err := post.state(r, report.Value.Target)
		if err != nil {
			return nil, err
		}
		list[i] = Reported{report.Value, state.Content, report.Key}
	}
	return list, nil
}
