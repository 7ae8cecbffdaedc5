package relay

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/accounts"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/mail"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const (
	commandAccounts = "accounts"
	commandSuspend  = "suspend"
	commandReports  = "reports"
	commandDismiss  = "dismiss"

	// AdminPage is the most accounts or reports that one call returns.
	AdminPage = 200
)

// Account is an account that lives on a relay, or lived there.
type Account struct {
	ID protocol.AccountID
	// Name is the account's own text.
	Name    string
	Devices int
	// Bytes is the size of its stored direct messages.
	Bytes                int64
	MovedAway, Suspended bool
}

// AccountQuery selects accounts. The zero value starts at the first.
type AccountQuery struct {
	// After continues after the last account of a page.
	After protocol.AccountID `json:",omitzero"`
	// Address keeps those whose address, or whole ID, starts so.
	Address string
}

// ListAccounts returns a page of the accounts of the relay in dir, in the order of their IDs.
func ListAccounts(ctx context.Context, dir string, q AccountQuery) ([]Account, error) {
	return command(ctx, dir, commandAccounts, q, folder.accounts)
}

// accountID completes an address, or the start of one, to an account ID.
func (f folder) accountID(text string) string {
	text = strings.TrimSpace(text)
	if strings.Contains(text, ":") {
		return text
	}
	return strings.TrimSuffix(string(f.identity.Network), f.identity.Network.Registry()) + text
}

func (f folder) accounts(ctx context.Context, q AccountQuery) ([]Account, error) {
	return core.View(ctx, f.store, func(r relaystore.Reader) (list []Account, _ error) {
		page, err := accounts.List(r, relaystore.Keys{Prefix: f.accountID(q.Address), After: string(q.After), Limit: AdminPage})
		for _, stored := range page {
			a := Account{ID: protocol.AccountID(stored.Key), Devices: len(stored.Value.Current(f.now())), MovedAway: !stored.Value.Resident}
			var errs [3]error
			a.Name, errs[0] = accounts.Nickname(r, a.ID)
			a.Bytes, errs[1] = mail.Stored(r, a.ID)
			a.Suspended, errs[2] = accounts.Suspended(r, a.ID)
			list, err = append(list, a), protocol.First(err, errors.Join(errs[:]...))
		}
		return list, err
	})
}

type suspension struct {
	Account string
	On      bool
}

// Suspend ends the sessions of an account, given by its ID or address, and keeps
// it from signing in; or with on false, lifts that. The account may live elsewhere.
// Its invites admit nobody any more. Messages for it are still kept. Suspend returns its ID.
func Suspend(ctx context.Context, dir, account string, on bool) (protocol.AccountID, error) {
	return command(ctx, dir, commandSuspend, suspension{account, on}, folder.suspend)
}

func (f folder) suspend(ctx context.Context, s suspension) (protocol.AccountID, error) {
	id, err := protocol.ParseAccountID(f.accountID(s.Account))
	if err != nil || f.identity.Network.CheckAccount(id) != nil {
		return "", badOption("%.80q is not the ID or address of an account on %s", s.Account, f.identity.Network.Name())
	}
	return id, accounts.Suspend(ctx, f.store, id, s.On)
}

// Report is a reader's complaint about a post in a channel that the relay hosts.
// ChannelName, Text and Reason are other people's text.
type Report struct {
	ID                   string
	Channel, ChannelName string
	Post                 int64
	Text, Reason         string
	// Owner created the channel, and Reporter complained.
	Owner, Reporter protocol.AccountID
	At              time.Time
}

// ListReports returns a page of open reports, from the one after the given ID or from the first.
func ListReports(ctx context.Context, dir, after string) ([]Report, error) {
	return command(ctx, dir, commandReports, after, folder.reports)
}

func (f folder) reports(ctx context.Context, after string) ([]Report, error) {
	return core.View(ctx, f.store, func(r relaystore.Reader) (list []Report, _ error) {
		page, err := channelhost.Reports(r, after, AdminPage)
		for _, p := range page {
			channel, err := channelhost.Describe(r, p.ChannelID)
			if err != nil {
				return nil, err
			}
			report := Report{
				ID: p.Cursor, Channel: string(p.ChannelID), ChannelName: channel.Name, Owner: channel.Creator,
				Post: p.Sequence, Reason: p.Reason, Reporter: p.Account, At: time.Unix(p.At, 0),
			}
			if p.Post.Body != nil {
				report.Text = p.Post.Body.Text
			}
			list = append(list, report)
		}
		return list, err
	})
}

// DismissReport removes a report, if it is still there. The post stays.
func DismissReport(ctx context.Context, dir, id string) error {
	_, err := command(ctx, dir, commandDismiss, strings.TrimSpace(id), folder.dismiss)
	return err
}

func (f folder) dismiss(ctx context.Context, id string) (protocol.None, error) {
	return protocol.None{}, channelhost.Dismiss(ctx, f.store, id)
}
