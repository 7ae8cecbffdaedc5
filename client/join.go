package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/connect"
	"github.com/godwit-im/godwit/client/internal/devices"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/pairing"
	"github.com/godwit-im/godwit/internal/tor"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Joining describes the device that [Join] adds to an account.
type Joining struct {
	// Link is from [Client.LinkDevice] on the account's first device.
	Link string
	// Name is what this device is called in the list of devices. Empty means the computer's name.
	Name string
	// Passphrase and NeoRPC are as in [Setup].
	Passphrase, NeoRPC string
	// ShowCode is called once, with the code that the user is to compare on the first device.
	ShowCode func(code string)
}

// Join makes a profile for a further device of an existing account, and returns once the first
// device has approved it. If that is refused, or ctx ends first, nothing is left behind. Contacts
// and history follow in the background: see [Status.Transfer].
func Join(ctx context.Context, options Options, joining Joining) (*Client, error) {
	if Exists(options.Dir) {
		return nil, public(profile.ErrExists)
	}
	joined, err := join(ctx, options, joining)
	if err != nil {
		return nil, public(err)
	}
	now := options.config().Now()
	if err := profile.Create(options.Dir, joining.Passphrase, options.Keyring, func(tx *profile.Tx) error {
		devices.Save(tx, joined, now)
		// An account that shows no address must not be given away by its other device.
		if connect.OnionOnly(link.RelayOf(joining.Link)) && tor.Installed() {
			account.KeepToTor(tx)
		}
		history.PutChat(tx, string(joined.Account), history.Direct, history.Look{Name: "Notes to self"}, now)
		return nil
	}); err != nil {
		return nil, public(err)
	}
	access, err := profile.Unlock(options.Dir, func() (string, error) { return joining.Passphrase, nil })
	if err != nil {
		return nil, public(err)
	}
	c, err := open(context.WithoutCancel(ctx), options, access)
	if err == nil {
		_ = do(ctx, c, publishKeysOp, none{}) // the device is linked, and does this whenever it is online
	}
	return c, err
}

// publishKeysOp lets others write to a new device, even if it is closed at once.
var publishKeysOp = defineDo("device.keys", func(o *owner, ctx context.Context, _ none) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	o.GoOnline()
	o.Direct.Ratchet.Sync(ctx)
	return nil
})

func join(ctx context.Context, options Options, joining Joining) (joined pairing.Joined, err error) {
	name, err := cleanName("the device's name", joining.Name)
	if err != nil {
		return joined, err
	}
	l, err := link.ParseDevice(joining.Link, "")
	if err != nil {
		return joined, err
	}
	if joining.ShowCode == nil {
		return joined, &Error{Code: CodeBadInput, Message: "ShowCode is not set, so the code could not be compared"}
	}
	neoRPC := strings.TrimSpace(joining.NeoRPC)
	dialer, err := connect.NewDialer(l.Relay.Network, neoRPC, options.config().Config, nil)
	if err != nil {
		return joined, err
	}
	defer connect.Close(dialer)
	if err := connect.NeedsTor(dialer.Way, joining.Link, account.Home{}); err != nil {
		return joined, err
	}
	// A folder that cannot be made must not be found out only once the device is on the account.
	_, missing := os.Stat(options.Dir)
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return joined, err
	}
	joined, err = pairing.Join(ctx, dialer, l, cmp.Or(name, devices.DefaultName()), options.Hooks.Features(), joining.ShowCode)
	if err != nil {
		_ = dialer.Way.Close() // so that tor has let go of its folder
		tidy(options.Dir, missing != nil)
	}
	if e, ok := errors.AsType[*Error](public(err)); ok && e.Code == CodeUnreachable && !reachOf(l.Relay.RelayHint).Far() {
		where := map[Reach]string{ThisComputer: "on the computer that made it", LocalNetwork: "on the network where it was made"}[reachOf(l.Relay.RelayHint)]
		err = &Error{Code: e.Code, Message: e.Message, Hint: "the link works only " + where + "; there, widen the reach, or move to another relay"}
	}
	joined.NeoRPC = neoRPC
	return joined, err
}
