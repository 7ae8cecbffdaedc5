package client

import (
	"context"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/devices"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

func init() { modules = append(modules, func(e *engine.Engine) { e.Linker = devices.New(e) }) }

type (
	nameDeviceParams struct{ Device, Name string }
	linkDeviceParams struct{ ID, Passphrase string }
	promoteParams    struct {
		Phrase string
		Key    []byte
	}
)

var (
	devicesOp       = define("devices", (*owner).listDevices)
	nameDeviceOp    = defineDo("device.name", (*owner).nameDevice)
	linkDeviceOp    = define("device.link", (*owner).linkDevice)
	approveDeviceOp = define("device.approve", (*owner).approveDevice)

	promoteDeviceOp = defineDo("device.promote", (*owner).promoteDevice)

	findDeviceOp = define("device.find", func(o *owner, _ context.Context, text string) (protocol.DeviceID, error) {
		d, err := o.devices().Find(text)
		return d.ID, err
	})
	removeDeviceOp = defineDo("device.remove", func(o *owner, ctx context.Context, id protocol.DeviceID) error {
		return o.devicesOnline().Remove(ctx, id)
	})
	awaitDeviceOp = define("device.await", func(o *owner, ctx context.Context, id string) (DeviceOffer, error) {
		offer, err := o.devices().Await(ctx, id)
		return DeviceOffer{offer.Name, offer.Code}, err
	})
	refuseDeviceOp = defineDo("device.refuse", func(o *owner, ctx context.Context, id string) error {
		o.devices().Refuse(ctx, id)
		return nil
	})
	pushAddressOp = define("push", func(o *owner, _ context.Context, _ none) (string, error) {
		return profile.Read(o.Store, devices.PushAddress)
	})
	setPushAddressOp = defineDo("push.set", func(o *owner, ctx context.Context, address string) error {
		return o.devicesOnline().SetPushAddress(ctx, strings.TrimSpace(cleanText(address)))
	})
)

func (o *owner) devices() *devices.Manager { return o.Linker.(*devices.Manager) }

// devicesOnline is for a person who is waiting: it does not sit out a back-off.
func (o *owner) devicesOnline() *devices.Manager {
	o.GoOnline()
	o.Pool.Retry()
	return o.devices()
}

func (o *owner) deviceOf(d devices.Device) Device {
	first := o.Standing().Devices.Certificates[0].ID(o.Network)
	if o.First() { // a promotion may not be published yet
		first = o.DeviceID
	}
	device := Device{
		ID: string(d.ID), Name: d.Name, Current: d.ID == o.DeviceID, Expires: d.ExpiresAt,
		First:    d.ID == first,
		Presence: PresenceUnknown,
	}
	switch presence := Presence(d.State); presence {
	case PresenceOnline, PresenceMaybeOffline, PresenceOffline:
		device.Presence = presence
	}
	if d.SeenAt > 0 {
		device.LastSeen = time.Unix(min(d.SeenAt, o.Now().Unix()), 0)
	}
	return device
}

func (o *owner) listDevices(ctx context.Context, _ none) ([]Device, error) {
	o.GoOnline()
	stored, err := o.devices().List(ctx)
	list := make([]Device, len(stored))
	for i, d := range stored {
		list[i] = o.deviceOf(d)
	}
	return list, err
}

func (o *owner) nameDevice(_ context.Context, p nameDeviceParams) error {
	name, err := cleanName("the name", p.Name)
	if err != nil {
		return err
	}
	if name == "" {
		return &Error{CodeBadInput, "the name is empty", "give a name such as \"laptop\""}
	}
	d, err := o.devices().Find(p.Device)
	if err != nil {
		return err
	}
	return o.Store.Update(func(tx *profile.Tx) error {
		o.devices().Rename(tx, d.ID, name)
		return nil
	})
}

func (o *owner) linkDevice(ctx context.Context, p linkDeviceParams) (DeviceLink, error) {
	if err := o.Store.CheckPassphrase(p.Passphrase); err != nil {
		return DeviceLink{}, err
	}
	if err := o.Settle(ctx); err != nil {
		return DeviceLink{}, err
	}
	l, err := o.devicesOnline().Link(ctx, p.ID)
	if err != nil {
		return DeviceLink{}, err
	}
	return DeviceLink{p.ID, l.String(), time.Unix(l.ExpiresAt, 0), reachOf(l.Relay.RelayHint)}, nil
}

func (o *owner) approveDevice(ctx context.Context, link string) (Device, error) {
	id, err := o.devices().Approve(ctx, link)
	if err != nil {
		return Device{}, err
	}
	d, err := o.devices().Find(string(id))
	return o.deviceOf(d), err
}

// promotePatience bounds the wait for a home relay, which may have been lost with the first device.
const promotePatience = 10 * time.Second

func (o *owner) promoteDevice(ctx context.Context, p promoteParams) error {
	key, words, err := p.parse()
	if err != nil {
		return err
	}
	if words != "" && !o.Owns(key) {
		return &Error{Code: CodeBadPhrase, Message: "that is the recovery phrase of another account"}
	}
	timed, cancel := context.WithTimeout(ctx, promotePatience)
	defer cancel()
	if o.HeldKey() != nil { // it may not have heard yet that another has taken its place
		_ = o.devicesOnline().RefreshDevices(timed)
	}
	if err := o.Machine.Promote(key, words); err != nil {
		return err
	}
	o.Retry()
	if err := o.Machine.AwaitPlan(timed); err != nil && timed.Err() == nil {
		return err
	}
	if o.Standing().Dropped {
		return account.ErrRemoved
	}
	return nil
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
func (o *owner) transfer(tx *profile.Tx) *Transfer {
	if p, ok := o.devices().Transfers.Progress(tx); ok && o.removal() == "" {
		return &Transfer{p.Sending, p.Messages, p.Total, describe(p.Problem)}
	}
	return nil
}

// removal returns [Status.Removed].
func (o *owner) removal() string {
	switch s := o.Standing(); {
	case s.Removed && o.First():
		return "this device was replaced: the account was recovered on another, or another was made the first and removed it"
	case s.Removed:
		return "this device was removed from the account"
	case !o.First() && o.Now().Unix() >= s.Certificate.ExpiresAt && o.Pool.State(s.Home.ID).Err != nil:
		return "this device's certificate has expired, as it and the first device were not online in time to renew it"
	}
	return ""
}
