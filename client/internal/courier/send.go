package courier

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
)

const (
	typePointers  = "godwit.group.pointers"
	pointersField = "godwit_pointers"

	// maxPointers is how many go in one message. With the longest lineages they still fit an envelope.
	maxPointers = 24
	// relayPatience bounds one way to a member, and silentPatience one by a relay that has used that up.
	relayPatience, silentPatience = 12 * time.Second, 2 * time.Second
	// deliveryPatience is how long the home relay is watched passing a message on.
	deliveryPatience = 3 * time.Second
)

// letter is what is said of one group.
type letter struct {
	pointer group.Pointer
	text    string
}

// post sends the messages of one round.
type post struct {
	*Courier
	home *session.Conn
	// silent holds the IDs of the relays that have not answered in time.
	silent sync.Map
}

// run tries the ways to a member until one works, and sets the time of the next try.
func (p *post) run(ctx context.Context, e *errand, letters map[group.ID]letter) error {
	var list []letter
	for _, g := range e.groups {
		if l, ok := letters[g.ID]; ok {
			list = append(list, l)
		}
	}
	if len(list) == 0 {
		return nil
	}
	retention := time.Duration(min(p.home.Info.Limits.MessageRetention, int64(outbox.MaxAge/time.Second))) * time.Second
	// Another client shows every message, so it gets the next only when the last may have expired.
	plain := e.contact && p.Now().Sub(e.PlainAt) >= retention
	reached := slices.ContainsFunc(e.ways, func(way contacts.Way) bool { return p.send(ctx, e.to, way, list, plain) == nil })
	if err := cmp.Or(ctx.Err(), p.home.Err()); err != nil && !reached {
		return err
	}
	if reached && plain {
		e.PlainAt = p.Now()
	}
	if reached && len(list) == len(e.groups) {
		e.schedule = e.sent(p.Now(), retention)
	} else {
		e.schedule = e.failed(p.Now())
	}
	e.Relays, e.changed = p.relays(e), true
	return nil
}

func relayOf(way contacts.Way) protocol.RelayID {
	if way.Relay == nil {
		return ""
	}
	return way.Relay.Key.RelayID()
}

func (p *post) send(ctx context.Context, to protocol.AccountID, way contacts.Way, list []letter, plain bool) error {
	patience := relayPatience
	if _, silent := p.silent.Load(relayOf(way)); silent {
		patience = silentPatience
	}
	timed, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	devices, err := p.resolver.Devices(timed, to, way)
	if errors.Is(err, context.DeadlineExceeded) {
		p.silent.Store(relayOf(way), true)
	}
	if err == nil && !way.Invite.IsZero() {
		err = way.Invite.Verify(p.Network, devices, p.Now())
	}
	for part := range slices.Chunk(list, maxPointers) {
		if err == nil {
			err = p.submit(ctx, to, way, devices, contentOf(part, plain))
		}
	}
	return err
}

// contentOf returns a message with pointers. A plain one also has their links, for a person to read.
func contentOf(list []letter, plain bool) protocol.Doc {
	var pointers []group.Pointer
	var texts, invites []string
	for _, l := range list {
		pointers, texts, invites = append(pointers, l.pointer), append(texts, l.text), append(invites, string(l.pointer.Invite))
	}
	typ, content := typePointers, protocol.Doc("{}")
	if plain {
		typ, content = protocol.TypeDirectMessage, protocol.MustEncode(protocol.DirectMessage{
			Body:     &protocol.Body{ContentType: protocol.PlainText, Text: strings.Join(texts, "\n\n")},
			Identity: protocol.Identity{LocalID: history.DeriveID(invites...)}, // so Godwit shows a repeat once
		})
	}
	return content.With("$type", protocol.MustEncode(typ)).With(pointersField, protocol.MustEncode(pointers))
}

// submit hands a message to the home relay, and fails if that soon gives up on it.
func (p *post) submit(ctx context.Context, to protocol.AccountID, way contacts.Way, devices protocol.Devices, content protocol.Doc) error {
	header := protocol.Header{
		MessageID: protocol.NewMessageID(), CreatedAt: p.Now().Unix(), From: p.Account, FromDevice: p.DeviceID, To: to,
		Notify: content.Is(protocol.TypeDirectMessage), Member: way.Invite.Member,
	}
	envelope, key, err := protocol.SealEnvelope(p.Network, rand.Reader, p.Device, header, content)
	if err != nil {
		return err
	}
	boxes, err := header.SealBoxes(p.Network, rand.Reader, key, devices)
	if err != nil {
		return err
	}
	params := protocol.SendParams{Envelope: envelope, RecipientBoxes: boxes, Authorization: way.Authorization}
	status, err := session.Call[protocol.DeliveryStatus](ctx, p.home, protocol.MessageSend, params)
	for pause := 20 * time.Millisecond; err == nil && status.Status == protocol.Delivering && 2*pause < deliveryPatience && wake.Sleep(ctx, pause, nil); pause *= 2 {
		status, err = session.Call[protocol.DeliveryStatus](ctx, p.home, protocol.MessageStatus, protocol.MessageParams{MessageID: header.MessageID})
	}
	if err == nil && status.Error != nil {
		return status.Error
	}
	return err
}
