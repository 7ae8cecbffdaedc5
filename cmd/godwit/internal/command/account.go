package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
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

func (a *app) printAccount(ctx context.Context, c *client.Client, profile string) error {
	me, err := c.Account(ctx)
	if err != nil {
		return err
	}
	where := me.Home.Endpoint
	if me.Home.Embedded {
		where = "embedded"
	}
	a.out.Result(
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

func (a *app) whoami() *cobra.Command {
	return define("whoami", "Show the account, this device and the home relay.",
		"godwit whoami\ngodwit whoami --json | jq -r .account",
		a.local(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.printAccount(ctx, c, a.profileName)
		}))
}

func (a *app) name() *cobra.Command {
	return define("name NAME", "Change the name that others see.", `godwit name "Alice Liddell"`,
		a.remote(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.SetName(ctx, args[0]); err != nil {
				return err
			}
			return a.printAccount(ctx, c, a.profileName)
		}))
}

func (a *app) phrase() *cobra.Command {
	return define("phrase", `Print the 24 recovery words.

They are the only way back into the account if this computer is lost, and
whoever has them can take it over. The passphrase is needed even while the
screen is open.`, "godwit phrase", func(cmd *cobra.Command, _ []string) error {
		return a.withPassphrase(cmd.Context(), func(c *client.Client, passphrase string) error {
			words, err := c.Phrase(cmd.Context(), passphrase)
			if err != nil {
				return err
			}
			a.out.Result(struct {
				Phrase string `json:"phrase"`
			}{words}, words)
			a.out.Advise("Keep these words on paper. Whoever has them can take the account over.")
			return nil
		})
	})
}

// withPassphrase is withClient for a call that needs the passphrase itself. It is asked for once,
// whether or not opening the profile needs it too.
func (a *app) withPassphrase(ctx context.Context, use func(c *client.Client, passphrase string) error) error {
	return a.withOptions(ctx, offline, func(options client.Options) error {
		return a.using(ctx, options, func(c *client.Client) error {
			me, err := c.Account(ctx)
			var passphrase string
			if err == nil && me.Protection == client.ByPassphrase {
				passphrase, err = options.Passphrase()
			}
			if err != nil {
				return err
			}
			return use(c, passphrase)
		})
	})
}

func (a *app) changePassphrase() *cobra.Command {
	next := input.Secret{Name: "the new passphrase", Flag: "--new-passphrase-file"}
	var remove bool
	cmd := define("passphrase", `Set, change or remove the profile's passphrase.

The profile is then re-encrypted under a new key. If that is interrupted, it
goes on whenever the profile is open. Copies of the profile that were made
earlier still open with the old passphrase.`,
		"godwit passphrase\ngodwit passphrase --passphrase-file old.txt --new-passphrase-file new.txt\ngodwit passphrase --remove",
		func(cmd *cobra.Command, _ []string) error {
			if remove && next.File != "" {
				return usage(cmd, "--remove takes no new passphrase")
			}
			ctx := cmd.Context()
			var chosen string
			return a.withPassphrase(ctx, func(c *client.Client, old string) (err error) {
				if !remove && chosen == "" {
					if chosen, err = next.New(ctx); err != nil {
						return err
					}
				}
				if err := c.ChangePassphrase(ctx, old, chosen); err != nil {
					return err
				}
				a.out.Advise("The change is made. Re-encrypting the profile under a new key…")
				if err := c.Reencrypt(ctx); err != nil {
					return err
				}
				return a.printAccount(ctx, c, a.profileName)
			})
		})
	cmd.Flags().StringVar(&next.File, "new-passphrase-file", "", "read the new passphrase from `FILE`")
	cmd.Flags().BoolVar(&remove, "remove", false, "go without a passphrase")
	return cmd
}
