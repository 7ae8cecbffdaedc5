package protocol_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	. "github.com/godwit-im/godwit/protocol"
)

func TestCertificate(t *testing.T) {
	p, other := newPerson(t), newPerson(t)
	decodesAs[Certificate](t, p.cert.JSON(),
		change{"expires_at", now.Add(720 * day).Unix(), ""},
		change{"expires_at", now.Add(720*day).Unix() + 1, BadRequest},
		change{"expires_at", now.Unix(), BadRequest},
		change{"not_before", nil, BadRequest},
		change{"$type", TypeRoute, BadRequest},
		change{"$type", nil, BadRequest},
		change{"account", p.id + "x", BadRequest},
		change{"signing_public_key", Random(31), BadRequest},
	)
	limitedTo[Certificate](t, p.cert.JSON(), 4<<10)

	wantCode(t, "as made", p.cert.Verify(net), "")
	wantCode(t, "on another network", p.cert.Verify(PublicNetwork), BadRequest)
	wantCode(t, "zero", Certificate{}.Verify(net), BadRequest)
	extended := p.cert.JSON().With("future", Doc("1"))
	wantCode(t, "an unsigned field", decoded[Certificate](t, extended).Verify(net), InvalidSignature)
	wantCode(t, "signed by the account alone", decoded[Certificate](t, net.Sign(extended, p.key, "account_signature")).Verify(net), InvalidSignature)
	stolen := net.Sign(p.cert.JSON().With("account", MustEncode(other.id)), p.device, "device_signature", "account_signature")
	wantCode(t, "another's account", decoded[Certificate](t, net.Sign(stolen, p.key, "account_signature")).Verify(net), BadRequest)

	for offset, want := range map[time.Duration]bool{-time.Second: false, 0: true, day - time.Second: true, day: false} {
		if p.cert.ValidAt(now.Add(offset)) != want || (len(p.state(t, 1).Current(net, now.Add(offset))) == 1) != want {
			t.Errorf("valid after %v: %v", offset, !want)
		}
	}
}

func TestDeviceState(t *testing.T) {
	p := newPerson(t)
	var nine []Certificate
	for range MaxDevices + 1 {
		nine = append(nine, p.newDevice(t).cert)
	}
	renewed, err := NewCertificate(net, p.key, p.device, now, now.Add(2*day))
	must(t, err)
	state := p.state(t, 5)
	decodesAs[DeviceState](t, state.JSON(),
		change{"certificates", []Certificate{}, ""},
		change{"certificates", nine[1:], ""},
		change{"certificates", nine, BadRequest},
		change{"certificates", nil, BadRequest},
		change{"certificates", []Certificate{p.cert, renewed}, BadRequest},
		change{"certificates", []Certificate{newPerson(t).cert}, BadRequest},
		change{"certificates", []Doc{padded(p.cert.JSON(), 4097)}, RequestTooLarge},
		change{"revision", -1, BadRequest},
	)
	limitedTo[DeviceState](t, state.JSON(), 128<<10)

	forged, err := NewDeviceState(net, p.key, 5, []Certificate{decoded[Certificate](t, p.cert.JSON().With("x", Doc("1")))})
	must(t, err)
	wantCode(t, "as made", state.Verify(net), "")
	wantCode(t, "a forged certificate", forged.Verify(net), InvalidSignature)
	wantCode(t, "the first", state.Follows(DeviceState{}), "")
	wantCode(t, "the same", state.Follows(state), "")
	wantCode(t, "newer", p.state(t, 6).Follows(state), "")
	wantCode(t, "older", p.state(t, 4).Follows(state), StaleState)
	wantCode(t, "other content", forged.Follows(state), StateConflict)
}

func TestNextRevision(t *testing.T) {
	for known, want := range map[int64]int64{-1: now.UnixMilli(), now.UnixMilli(): now.UnixMilli() + 1, MaxInteger - 1: MaxInteger} {
		if got, err := NextRevision(known, now); got != want || err != nil {
			t.Errorf("after %d: %d, %v", known, got, err)
		}
	}
	_, err := NextRevision(MaxInteger, now)
	wantCode(t, "exhausted", err, StateConflict)
}

func TestRoute(t *testing.T) {
	p, relay, other := newPerson(t), neo.GenerateKey(), neo.GenerateKey()
	key, otherKey := PublicKey(relay.Public()), PublicKey(other.Public())
	draft, err := NewRoute(net, p.key, 1, RelayHint{Key: key}, now, now.Add(day))
	must(t, err)
	route, err := draft.Countersign(net, relay)
	must(t, err)
	decodesAs[Route](t, route.JSON(),
		change{"godwit_relay", nil, ""},
		change{"godwit_relay", RelayHint{Key: otherKey}, BadRequest},
		change{"expires_at", now.Add(3650 * day).Unix(), ""},
		change{"expires_at", now.Add(3650*day).Unix() + 1, BadRequest},
		change{"expires_at", now.Unix(), BadRequest},
		change{"revision", -1, BadRequest},
		change{"relay_id", "0x" + strings.Repeat("A", 40), BadRequest},
	)
	limitedTo[Route](t, route.JSON(), 4<<10)
	_, err = decoded[Route](t, padded(draft.JSON(), 4<<10)).Countersign(net, relay)
	wantCode(t, "too large once countersigned", err, RequestTooLarge)

	usurped, err := draft.Countersign(net, other)
	must(t, err)
	wantCode(t, "as made", route.Verify(net, key, now), "")
	wantCode(t, "a draft", draft.Verify(net, key, now), InvalidSignature)
	wantCode(t, "another relay's key", usurped.Verify(net, otherKey, now), InvalidSignature)
	wantCode(t, "another relay's signature", usurped.Verify(net, key, now), InvalidSignature)
	wantCode(t, "within the tolerance", route.Verify(net, key, now.Add(-ClockTolerance)), "")
	wantCode(t, "from the future", route.Verify(net, key, now.Add(-ClockTolerance-time.Second)), ClockSkew)
	wantCode(t, "expired", route.Verify(net, key, now.Add(day)), BadRequest)

	altered, err := decoded[Route](t, draft.JSON().With("revision", Doc("2"))).Countersign(net, relay)
	must(t, err)
	wantCode(t, "altered by its relay", altered.Verify(net, key, now), InvalidSignature)
	if !route.Completes(draft) || draft.Completes(draft) || altered.Completes(draft) {
		t.Error("only the draft plus a signature completes it")
	}
	if !route.Content().Equal(usurped.Content()) || route.Content().Equal(altered.Content()) {
		t.Error("content is all but the signatures")
	}
}

func TestDescriptor(t *testing.T) {
	const https = "https://relay.example.org/meshline/v1"
	relay := neo.GenerateKey()
	d, err := NewDescriptor(net, relay, []string{https, peer}, nil, now.Add(day))
	must(t, err)
	with := func(endpoint string, want Code) change {
		return change{"endpoints", []string{https, peer, endpoint}, want}
	}
	var many []string
	for i := range 65 {
		many = append(many, strings.Repeat("c", 128-i))
	}
	decodesAs[Descriptor](t, d.JSON(),
		change{"endpoints", []string{https}, BadRequest},
		change{"endpoints", []string{"wss://relay.example.org", peer}, BadRequest},
		with("gopher://relay.example.org", ""),
		with("/ip4/127.0.0.1/udp/1/quic-v1/p2p/QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N", ""),
		with("/ip4/127.0.0.1/tcp/2/p2p/QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N", BadRequest),
		with("/ip4/127.0.0.1/tcp/2", BadRequest),
		with(strings.Replace(peer, "/1/", "/99999/", 1), BadRequest),
		with(https, BadRequest), with("", BadRequest), with("wss://relay.example.org/?", BadRequest), with("HTTPS://relay.example.org", BadRequest),
		change{"capabilities", many[1:], ""},
		change{"capabilities", many, BadRequest},
		change{"capabilities", []string{"a", "a"}, BadRequest},
		change{"capabilities", []string{""}, BadRequest},
		change{"capabilities", []string{many[0] + "c"}, BadRequest},
	)
	wantCode(t, "as made", d.Verify(net, now), "")
	wantCode(t, "expired", d.Verify(net, now.Add(day)), BadRequest)
	wantCode(t, "on another network", d.Verify(PublicNetwork, now), InvalidSignature)
	claimed := d.JSON().With("relay_id", MustEncode(RelayIDOf(neo.GenerateKey().Public())))
	wantCode(t, "another's ID", decoded[Descriptor](t, net.Sign(claimed, relay, "relay_signature")).Verify(net, now), BadRequest)
}

func TestEndpoint(t *testing.T) {
	longest := "https://a.example/" + strings.Repeat("x", 512-len("https://a.example/"))
	wantCode(t, "512 bytes", CheckEndpoint(longest), "")
	for _, endpoint := range []string{
		"", "http://a.example", "https://", "https:///path", "https://./", "https://u@a.example", "https://@a.example", "https://a.example#",
		"https://a.example?", `https://a.example\x`, "https://a.example/ x", "https://a.example/\u00a0", "https://a.example/\x1b",
		"https://a.example:65536", "https://a.example:x", "https://[fe80::1%25eth0]", "https://::1/", longest + "x",
	} {
		wantCode(t, endpoint, CheckEndpoint(endpoint), BadRequest)
	}
	if got := MethodURL("https://a.example/v1/", "message.delivery.status"); got != "https://a.example/v1/message/delivery/status" {
		t.Error(got)
	}
}

func TestProfile(t *testing.T) {
	p, other := newPerson(t), newPerson(t)
	profile, err := NewProfile(net, p.device, ProfileBody{Account: p.id, Nickname: "Ada", UpdatedAt: now.Unix()})
	must(t, err)
	avatar := func(contentType, uri string) ContentReference {
		return ContentReference{URI: uri, ContentType: contentType}
	}
	decodesAs[Profile](t, profile.JSON(),
		change{"nickname", "", ""}, change{"nickname", "\u200b", ""}, change{"nickname", " \u3000\u0085", BadRequest},
		change{"nickname", strings.Repeat("é", 128), ""}, change{"nickname", strings.Repeat("é", 128) + "x", BadRequest},
		change{"bio", text(2048), ""}, change{"bio", text(2049), BadRequest},
		change{"public_discovery", nil, BadRequest},
		change{"avatar", avatar("IMAGE/png", "https://a.example/a"), ""},
		change{"avatar", avatar("text/html", "https://a.example/a"), BadRequest},
		change{"avatar", avatar("image/png", "http://a.example/a"), BadRequest},
	)
	limitedTo[Profile](t, profile.JSON(), 8<<10)
	wantCode(t, "as made", ProfileResult{profile, p.cert}.Verify(net, p.id), "")
	wantCode(t, "not the one asked for", ProfileResult{profile, p.cert}.Verify(net, other.id), BadRequest)
	wantCode(t, "another's certificate", ProfileResult{profile, other.cert}.Verify(net, p.id), Forbidden)
	wantCode(t, "another device", ProfileResult{profile, p.newDevice(t).cert}.Verify(net, p.id), InvalidSignature)
}

func TestMessage(t *testing.T) {
	a, b := newPerson(t), newPerson(t)
	send := a.send(t, b, "{}")
	box, grant := send.RecipientBoxes[0], NewGrant(net, b.device, b.id, a.id)
	var nine []KeyBox
	for range MaxDevices + 1 {
		nine = append(nine, a.send(t, b.newDevice(t), "{}").RecipientBoxes...)
	}
	decodesAs[SendParams](t, MustEncode(send),
		change{"recipient_boxes", nine[1:], ""}, change{"recipient_boxes", nine, BadRequest},
		change{"recipient_boxes", []KeyBox{}, BadRequest}, change{"recipient_boxes", []KeyBox{box, box}, BadRequest},
		change{"recipient_boxes", []Doc{MustEncode(box).With("sealed_key", MustEncode(Random(59)))}, BadRequest},
		change{"recipient_boxes", []Doc{MustEncode(box).With("alg", text(3))}, BadRequest},
		change{"sender_boxes", nine[:1], ""}, change{"sender_boxes", []KeyBox{}, BadRequest},
		change{"authorization", grant, ""}, change{"authorization", a.cert, BadRequest},
		change{"$context", net, BadRequest},
	)
	decodesAs[SendParams](t, MustEncode(a.send(t, a, "{}")), change{"sender_boxes", nine[:1], BadRequest}, change{"authorization", grant, BadRequest})
	limitedTo[Envelope](t, send.Envelope.JSON(), 256<<10)

	wantCode(t, "as made", send.Envelope.Verify(net, a.cert), "")
	wantCode(t, "another device", send.Envelope.Verify(net, a.newDevice(t).cert), BadRequest)
	wantCode(t, "readdressed", decoded[Envelope](t, send.Envelope.JSON().With("to", MustEncode(a.id))).Verify(net, a.cert), InvalidSignature)
	if _, err := a.send(t, b, "{}").Envelope.Open(net, box, b.id, b.device.EncryptionKey()); err == nil {
		t.Error("a box opened another message")
	}
}

func TestDirectMessage(t *testing.T) {
	file := ContentReference{URI: "https://a.example/a", ContentType: "audio/ogg"}
	body := func(contentType, text string, want Code) change {
		return change{"body", Body{ContentType: contentType, Text: text}, want}
	}
	decodesAs[DirectMessage](t, MustEncode(DirectMessage{Body: &Body{ContentType: PlainText, Text: "hi"}}),
		change{"body", nil, BadRequest}, body(PlainText, "", BadRequest), body(PlainText, "\r\n\u2028", BadRequest),
		body(`Text/X-New; Charset="UTF-8"`, "hi", ""), body("text/plain; charset=latin1", "hi", BadRequest), body("text", "hi", BadRequest),
		change{"attachments", []ContentReference{}, ""}, change{"attachments", slices.Repeat([]ContentReference{file}, 2), BadRequest},
		change{"attachments", []Doc{MustEncode(file).With("size", Doc("-1"))}, BadRequest},
		change{"reply_to", Doc(`{}`), BadRequest},
	)
}
