package channel

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/protocol"
)

const (
	network                  = protocol.OpenNetwork
	host    protocol.RelayID = "0x0123456789abcdef0123456789abcdef01234567"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type person struct {
	*protocol.Device
	protocol.Certificate
}

// newPerson's certificate expired long ago, which must not matter to a reader.
func newPerson() person {
	device := protocol.NewDevice(protocol.Key32(protocol.Random(32)), protocol.Key32(protocol.Random(32)))
	key := neo.GenerateKey()
	return person{device, must(protocol.NewCertificate(network, key, device, time.Unix(1000, 0), time.Unix(2000, 0)))}
}

func (p person) create(s Settings) Descriptor {
	return must(NewDescriptor(network, p.Device, Origin{protocol.Random(16), p.Account, host}, s, time.Now()))
}

func (p person) post(id ID) protocol.Doc {
	body := PostBody{ChannelID: id, MessageID: protocol.NewMessageID(), Content: Content{Body: &protocol.Body{ContentType: protocol.PlainText, Text: "hello"}}}
	return must(NewPost(network, p.Device, body)).JSON()
}

func (p person) event(sequence, revision int64, payload protocol.Doc) Event {
	return Event{Sequence: sequence, DescriptorRev: revision, Payload: payload, Signer: p.ID(network)}
}

func TestVerifyJudgesEachEvent(t *testing.T) {
	owner, moderator, stranger := newPerson(), newPerson(), newPerson()
	first := owner.create(Settings{Name: "news", Moderators: []protocol.AccountID{moderator.Account}})
	second := must(first.Revise(network, owner.Device, Settings{Name: "news"}, time.Now()))
	closed := must(second.Final(must(second.Close(network, owner.Device, time.Now()))))
	id, other := first.ChannelID, owner.create(Settings{Name: "other"})
	v := Verifier{network, host, func(revision int64) (Descriptor, error) {
		return map[int64]Descriptor{0: first, 1: second, 2: closed}[revision], nil
	}}
	edit := must(NewEdit(network, owner.Device, Target{id, 4}, protocol.Body{ContentType: protocol.PlainText, Text: "x"}, 1)).JSON()
	deletion := func(p person) protocol.Doc {
		return must(NewDelete(network, p.Device, DeleteBody{Target: Target{id, 4}})).JSON()
	}
	for name, c := range map[string]struct {
		event Event
		floor int64
		fault string
	}{
		"creation":                   {event: owner.event(0, 0, first.JSON())},
		"closure":                    {event: owner.event(9, 2, closed.JSON())},
		"a moderator's post":         {event: moderator.event(5, 0, moderator.post(id))},
		"an edit":                    {event: owner.event(5, 1, edit)},
		"a deletion":                 {event: moderator.event(5, 0, deletion(moderator))},
		"an unknown type":            {event: stranger.event(5, 7, protocol.Doc(`{"$type":"future","a":null}`))},
		"no type":                    {event: owner.event(5, 0, protocol.Doc(`{}`)), fault: "$type"},
		"a stranger's post":          {event: stranger.event(5, 0, stranger.post(id)), fault: "owner and moderators"},
		"a stranger's deletion":      {event: stranger.event(5, 0, deletion(stranger)), fault: "owner and moderators"},
		"a dismissed moderator":      {event: moderator.event(5, 1, moderator.post(id)), fault: "owner and moderators"},
		"a revision rolled back":     {event: moderator.event(5, 0, moderator.post(id)), floor: 1, fault: "replaced"},
		"a missing revision":         {event: owner.event(5, 7, owner.post(id)), fault: "missing"},
		"a post after closing":       {event: owner.event(5, 2, owner.post(id)), fault: "closed"},
		"a post under another name":  {event: owner.event(5, 0, stranger.post(id)), fault: "signature"},
		"an altered post":            {event: owner.event(5, 0, owner.post(id).With("extra", protocol.Doc("1"))), fault: "signature"},
		"an altered edit":            {event: owner.event(5, 0, edit.With("target_sequence", protocol.Doc("3"))), fault: "signature"},
		"an edit before its post":    {event: owner.event(3, 0, edit), fault: "after it"},
		"another channel's post":     {event: owner.event(5, 0, owner.post(other.ChannelID)), fault: "another channel"},
		"another channel's settings": {event: owner.event(0, 0, other.JSON()), fault: "another channel"},
		"a moderator's settings":     {event: moderator.event(5, 1, must(first.Revise(network, moderator.Device, first.Settings, time.Now())).JSON()), fault: "owner"},
		"a mislabelled revision":     {event: owner.event(5, 2, second.JSON()), fault: "descriptor_rev"},
		"a second creation":          {event: owner.event(5, 0, first.JSON()), fault: "first event"},
		"a post at 0":                {event: owner.event(0, 0, owner.post(id)), fault: "first event"},
	} {
		page := Page{Events: []Event{c.event}, Certificates: []protocol.Certificate{owner.Certificate, moderator.Certificate, stranger.Certificate}}
		events, err := v.Verify(ReadParams{ChannelID: id}, page, c.floor)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		e := events[0]
		if (e.Fault == nil) != (c.fault == "") || e.Fault != nil && !strings.Contains(e.Fault.Error(), c.fault) {
			t.Errorf("%s: the fault is %v, want %q", name, e.Fault, c.fault)
		}
		if e.Fault != nil && (e.Descriptor != nil || e.Post != nil || e.Edit != nil || e.Delete != nil) {
			t.Errorf("%s: a bad event gave an object", name)
		}
	}
}

func TestVerifyUsesThePagesOwnDescriptors(t *testing.T) {
	owner, moderator := newPerson(), newPerson()
	first := owner.create(Settings{Name: "news", Moderators: []protocol.AccountID{moderator.Account}})
	second := must(first.Revise(network, owner.Device, Settings{Name: "news"}, time.Now()))
	offline := errors.New("offline")
	v := Verifier{network, host, func(int64) (Descriptor, error) { return Descriptor{}, offline }}
	asked := ReadParams{ChannelID: first.ChannelID}
	page := Page{Certificates: []protocol.Certificate{owner.Certificate, moderator.Certificate}, Events: []Event{
		owner.event(0, 0, first.JSON()),
		moderator.event(3, 0, moderator.post(first.ChannelID)),
		owner.event(4, 1, second.JSON()),
		moderator.event(8, 0, moderator.post(first.ChannelID)),
	}}
	events, err := v.Verify(asked, page, 0)
	if err != nil || events[1].Post == nil || events[1].Author != moderator.Account || events[3].Fault == nil {
		t.Errorf("got %+v, %v", events, err)
	}
	page.Events = page.Events[1:]
	if _, err := v.Verify(asked, page, 0); !errors.Is(err, offline) {
		t.Errorf("a failed look-up must fail the page, so that it is read again: %v", err)
	}
}

func TestVerifyRefusesImproperPages(t *testing.T) {
	owner := newPerson()
	d := owner.create(Settings{Name: "news"})
	at := func(sequences ...int64) Page {
		page := Page{Certificates: []protocol.Certificate{owner.Certificate}}
		for _, sequence := range sequences {
			page.Events = append(page.Events, owner.event(sequence, 0, owner.post(d.ChannelID)))
		}
		return page
	}
	var forged protocol.Certificate
	if err := forged.UnmarshalJSON(owner.JSON().With("expires_at", protocol.Doc("3000"))); err != nil {
		t.Fatal(err)
	}
	one := at(1).Events
	for name, c := range map[string]struct {
		asked ReadParams
		page  Page
	}{
		"out of order":         {page: at(2, 1)},
		"a repeated sequence":  {page: at(2, 2)},
		"not after":            {ReadParams{After: new(int64(2))}, at(2)},
		"not before":           {ReadParams{Before: new(int64(2))}, at(2)},
		"over the limit":       {ReadParams{Limit: new(int64(1))}, at(1, 2)},
		"empty, with more":     {page: Page{HasMore: true}},
		"no certificate":       {page: Page{Events: one}},
		"a certificate twice":  {page: Page{Events: one, Certificates: []protocol.Certificate{owner.Certificate, owner.Certificate}}},
		"a forged certificate": {page: Page{Events: one, Certificates: []protocol.Certificate{forged}}},
	} {
		c.asked.ChannelID = d.ChannelID
		v := Verifier{network, host, func(int64) (Descriptor, error) { return d, nil }}
		if _, err := v.Verify(c.asked, c.page, 0); protocol.CodeOf(err) != protocol.BadGateway {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestReviseKeepsUnknownFields(t *testing.T) {
	owner := newPerson()
	var first Descriptor
	doc := owner.create(Settings{Name: "news", Description: "old"}).JSON().With("theme", protocol.Doc(`"dark"`))
	if err := first.UnmarshalJSON(network.Sign(doc, owner.Device, signatureField)); err != nil {
		t.Fatal(err)
	}
	next := must(first.Revise(network, owner.Device, Settings{Name: "renamed"}, time.Now()))
	if next.Verify(network, host, owner.Certificate) != nil || next.Revision != 1 || next.Name != "renamed" ||
		next.JSON().Get("description") != nil || string(next.JSON().Get("theme")) != `"dark"` {
		t.Errorf("got %s", next.JSON())
	}
	first.Revision = protocol.MaxInteger
	if _, err := first.Revise(network, owner.Device, first.Settings, time.Now()); protocol.CodeOf(err) != protocol.StateConflict {
		t.Errorf("with no revision left: %v", err)
	}
}
