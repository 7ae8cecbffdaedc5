package client

import (
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/devices"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Device is one of the account's devices.
type Device struct {
	ID, Name string
	// Current is set for the one that this profile is.
	Current bool
	// First is set for the one that signs with the account key. Only that one links and removes devices.
	First    bool
	Presence Presence
	// LastSeen is set for a device that is not online, if the relay has ever seen it.
	LastSeen time.Time
	// Expires is when its certificate ends. That is renewed by itself, in the 120 days before, once
	// both it and the first device have been online.
	Expires time.Time
}

// Presence says whether the home relay can reach a device. Only the account's own devices are told.
type Presence string

// The kinds of presence.
const (
	PresenceUnknown      Presence = "unknown" // the relay cannot be asked
	PresenceOnline       Presence = "online"
	PresenceMaybeOffline Presence = "maybe_offline" // connected, and late in answering
	PresenceOffline      Presence = "offline"
)

// Devices lists the account's devices, the first and then the others in the order in which they were
// linked. It waits a few seconds at most for the relay, and without it returns what is stored.
func (c *Client) Devices(ctx context.Context) ([]Device, error) {
	return call(ctx, c, devicesOp, none{})
}

var devicesOp = define("devices", func(o *owner, ctx context.Context, _ none) ([]Device, error) {
	o.GoOnline()
	stored, err := o.OwnDevices.List(ctx)
	list := make([]Device, len(stored))
	for i, d := range stored {
		list[i] = o.show.deviceOf(d)
	}
	return list, err
})

// NameDevice names a device, which is given by its ID or its present name.
func (c *Client) NameDevice(ctx context.Context, device, name string) error {
	if err := checkText("the name", device+name); err != nil {
		return err
	}
	return do(ctx, c, nameDeviceOp, nameDeviceParams{device, name})
}

var nameDeviceOp = defineDo("device.name", func(o *owner, _ context.Context, p nameDeviceParams) error {
	name, err := cleanName("the name", p.Name)
	if err != nil {
		return err
	}
	if name == "" {
		return &Error{Code: CodeBadInput, Message: "the name is empty", Hint: "give a name such as \"laptop\""}
	}
	d, err := o.OwnDevices.Find(p.Device)
	if err != nil {
		return err
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		o.OwnDevices.Rename(tx, d.ID, name)
		return nil
	})
})

// RemoveDevice takes a device, given by its ID or name, off the account. Its sessions end at once,
// and contacts need do nothing. What it has stored stays on it.
func (c *Client) RemoveDevice(ctx context.Context, device string) error {
	if err := checkText("the device", device); err != nil {
		return err
	}
	id, err := call(ctx, c, findDeviceOp, device)
	if err != nil {
		return err
	}
	return do(ctx, c, removeDeviceOp, id)
}

var removeDeviceOp = defineDo("device.remove", func(o *owner, ctx context.Context, id protocol.DeviceID) error {
	return o.devicesOnline().Remove(ctx, id)
})

var findDeviceOp = define("device.find", func(o *owner, _ context.Context, text string) (protocol.DeviceID, error) {
	d, err := o.OwnDevices.Find(text)
	return d.ID, err
})

// PromoteDevice gives this device the account key, from the recovery phrase, and makes it the first.
// It keeps its history and the other devices; the former first one is a linked device until it is
// removed. It succeeds without the home relay too, so that the account can leave one that is lost.
func (c *Client) PromoteDevice(ctx context.Context, phrase string) error {
	if err := CheckPhrase(phrase); err != nil {
		return err
	}
	return do(ctx, c, promoteDeviceOp, promoteParams{Phrase: strings.ToValidUTF8(phrase, " ")})
}

var promoteDeviceOp = defineDo("device.promote", func(o *owner, ctx context.Context, p promoteParams) error {
	key, words, err := p.parse()
	if err != nil {
		return err
	}
	return o.OwnDevices.Promote(ctx, key, words, o.Retry)
})

// PromoteDeviceWithKey is [Client.PromoteDevice] for an account whose key is in a wallet.
func (c *Client) PromoteDeviceWithKey(ctx context.Context, key []byte) error {
	if len(key) == 0 {
		return &Error{Code: CodeBadInput, Message: "the key is empty"}
	}
	return do(ctx, c, promoteDeviceOp, promoteParams{Key: key})
}

// DeviceLink lets one new device ask to join the account, with [Join].
type DeviceLink struct {
	// ID names it to the methods that follow.
	ID      string
	Link    string
	Expires time.Time
	// Reach says from where the new device can use it. For [ThisComputer], offer
	// [Client.ShareOnLAN] or a move first.
	Reach Reach
}

// LinkDevice makes a link that is good for one use within five minutes. passphrase is as in
// [Client.Phrase]. Go on with [Client.AwaitDevice].
func (c *Client) LinkDevice(ctx context.Context, passphrase string) (DeviceLink, error) {
	return call(ctx, c, linkDeviceOp, linkDeviceParams{history.NewID(), passphrase})
}

var linkDeviceOp = define("device.link", func(o *owner, ctx context.Context, p linkDeviceParams) (DeviceLink, error) {
	if err := o.Store.CheckPassphrase(p.Passphrase); err != nil {
		return DeviceLink{}, err
	}
	if err := o.Own.AwaitAddresses(ctx); err != nil {
		return DeviceLink{}, err
	}
	l, err := o.devicesOnline().Link(ctx, p.ID)
	if err != nil {
		return DeviceLink{}, err
	}
	return DeviceLink{p.ID, l.String(), time.Unix(l.ExpiresAt, 0), reachOf(l.Relay.RelayHint)}, nil
})

// DeviceOffer is a new device that waits for approval.
type DeviceOffer struct {
	// Name is what it calls itself. It proves nothing.
	Name string
	// Code is six digits, as in "123 456". If the new device does not show the same, somebody else
	// has used the link.
	Code string
}

// AwaitDevice waits until a device has used a link, or fails with [CodeExpiredLink]. Then either
// [Client.ApproveDevice] or [Client.RefuseDevice] is due within five minutes.
func (c *Client) AwaitDevice(ctx context.Context, link string) (DeviceOffer, error) {
	return call(ctx, c, awaitDeviceOp, link)
}

var awaitDeviceOp = define("device.await", func(o *owner, ctx context.Context, id string) (DeviceOffer, error) {
	offer, err := o.OwnDevices.Await(ctx, id)
	return DeviceOffer{offer.Name, offer.Code}, err
})

// ApproveDevice links the device that has used a link. The history follows in the background: see
// [Status.Transfer].
func (c *Client) ApproveDevice(ctx context.Context, link string) (Device, error) {
	return call(ctx, c, approveDeviceOp, link)
}

var approveDeviceOp = define("device.approve", func(o *owner, ctx context.Context, link string) (Device, error) {
	id, err := o.OwnDevices.Approve(ctx, link)
	if err != nil {
		return Device{}, err
	}
	d, err := o.OwnDevices.Find(string(id))
	return o.show.deviceOf(d), err
})

// RefuseDevice turns away the device that has used a link, or withdraws a link that none has used.
// It does nothing to a link that is over.
func (c *Client) RefuseDevice(ctx context.Context, link string) error {
	return do(ctx, c, refuseDeviceOp, link)
}

var refuseDeviceOp = defineDo("device.refuse", func(o *owner, ctx context.Context, id string) error {
	o.OwnDevices.Refuse(ctx, id)
	return nil
})

// Transfer is history on its way to a newly linked device. It goes by way of the relay, and resumes
// whenever either device runs.
type Transfer struct {
	// Sending is set on the first device.
	Sending bool
	// Done of Total messages have gone or come. Both are 0 until the first have.
	Done, Total int
	// Problem says why it is held up.
	Problem string
}

// PushAddress returns where the home relay posts this device's wake-ups, or "".
func (c *Client) PushAddress(ctx context.Context) (string, error) {
	return call(ctx, c, pushAddressOp, none{})
}

var pushAddressOp = define("push", func(o *owner, _ context.Context, _ none) (string, error) {
	return profile.Read(o.Store, devices.PushAddress)
})

// SetPushAddress has the home relay post to a UnifiedPush or ntfy address when a direct message, or one
// in a group that is not muted, comes while this device is not answering. The post says nothing of the
// message. "" ends that.
func (c *Client) SetPushAddress(ctx context.Context, address string) error {
	if err := checkText("the address", address); err != nil {
		return err
	}
	return do(ctx, c, setPushAddressOp, address)
}

var setPushAddressOp = defineDo("push.set", func(o *owner, ctx context.Context, address string) error {
	return o.devicesOnline().SetPushAddress(ctx, strings.TrimSpace(cleanText(address)))
})

type (
	nameDeviceParams struct{ Device, Name string }
	linkDeviceParams struct{ ID, Passphrase string }
	promoteParams    struct {
		Phrase string
		Key    []byte
	}
)

// devicesOnline is for a person who is waiting: it does not sit out a back-off.
func (o *owner) devicesOnline() *devices.Manager {
	o.GoOnline()
	o.Pool.Retry()
	return o.OwnDevices
}

func (pr presenter) deviceOf(d devices.Device) Device {
	device := Device{
		ID: string(d.ID), Name: d.Name, Current: d.ID == pr.DeviceID, Expires: d.ExpiresAt,
		First:    pr.OwnDevices.IsFirst(d.ID),
		Presence: PresenceUnknown,
	}
	switch presence := Presence(d.State); presence {
	case PresenceOnline, PresenceMaybeOffline, PresenceOffline:
		device.Presence = presence
	}
	if d.SeenAt > 0 {
		device.LastSeen = time.Unix(min(d.SeenAt, pr.Now().Unix()), 0)
	}
	return device
}

func (p promoteParams) parse() (*neo.Key, string, error) {
	if len(p.Key) > 0 {
		key, err := neo.NewKey(p.Key)
		if err != nil {
			return nil, "", &Error{Code: CodeBadInput, Message: err.Error()}
		}
		return key, "", nil
	}
	words, err := phrase.Parse(p.Phrase)
	if err != nil {
		return nil, "", &Error{Code: CodeBadPhrase, Message: err.Error()}
	}
	return words.Key(), string(words), nil
}

// transfer returns [Status.Transfer].
func (pr presenter) transfer(tx *profile.Tx) *Transfer {
	if p, ok := pr.Transfers.Progress(tx); ok && pr.OwnDevices.WhyRemoved() == "" {
		return &Transfer{p.Sending, p.Messages, p.Total, describe(p.Problem)}
	}
	return nil
}
