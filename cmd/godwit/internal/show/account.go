// Package show prints what commands of several groups say about the account and its relay.
package show

import (
	"context"
	"fmt"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
)

type accountRecord struct {
	Account    string            `json:"account"`
	Name       string            `json:"name"`
	Device     string            `json:"device"`
	Relay      string            `json:"relay"`
	Network    string            `json:"network"`
	Endpoint   string            `json:"endpoint"`
	Embedded   bool              `json:"embedded"`
	Profile    string            `json:"profile"`
	Protection client.Protection `json:"protection"`
}

// Account prints what "whoami" does.
func Account(ctx context.Context, out *output.Printer, c *client.Client, profile string) error {
	me, err := c.Account(ctx)
	if err != nil {
		return err
	}
	where := me.Home.Endpoint
	if me.Home.Embedded {
		where = "embedded"
	}
	out.Result(
		accountRecord{me.ID, me.Name, me.Device, me.Home.ID, me.Network, me.Home.Endpoint, me.Home.Embedded, profile, me.Protection},
		"name     "+me.Name,
		"account  "+me.ID,
		"device   "+me.Device,
		fmt.Sprintf("relay    %s (%s)", me.Home.ID, where),
		"network  "+me.Network,
		fmt.Sprintf("profile  %s (keys protected by %s)", profile, protections[me.Protection]),
	)
	return nil
}

var protections = map[client.Protection]string{
	client.ByPassphrase: "a passphrase",
	client.ByKeyring:    "the system's keyring",
	client.ByFileMode:   "file permissions only",
}

// DescribeRestore says what a backup has brought back.
func DescribeRestore(s client.BackupSummary) string {
	return "Restored the backup of " + output.LocalTime(s.MadeAt) + ": " + output.Count(s.Added, "message") + " added."
}
