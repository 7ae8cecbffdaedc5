package protocol_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	. "github.com/godwit-im/godwit/protocol"
)

func nested(depth int, leaf string) string {
	return strings.Repeat("[", depth) + leaf + strings.Repeat("]", depth)
}

func TestCanonical(t *testing.T) {
	for input, want := range map[string]string{
		nested(16, "1"): nested(16, "1"),
		nested(17, ""):  nested(17, ""),
		// By UTF-16 code units, a surrogate pair comes before U+FB33.
		`{"\ufb33":1,"\ud83d\ude00":2,"":3}`:  "{\"\":3,\"\U0001F600\":2,\"\ufb33\":1}",
		" \"\\u007f\\u2028<\\/\\u001F\" \r\n": "\"\x7f\u2028</\\u001f\"",
	} {
		if got, err := Canonical([]byte(input)); string(got) != want || err != nil {
			t.Errorf("%s: got %s, %v", input, got, err)
		}
	}
	for _, input := range []string{
		"", " ", nested(17, "1"), nested(18, ""), nested(100_000, ""), `{} {}`, `1 x`, "\ufeff{}", "\"\xff\"", `01`, `+1`, `{"a":1,"\u0061":2}`, `[1,]`,
	} {
		_, err := Canonical([]byte(input))
		wantCode(t, fmt.Sprintf("%.40q", input), err, BadRequest)
	}
}

func TestErrorsNeverQuoteAValue(t *testing.T) {
	for _, input := range []string{`{"body":secret}`, `{"body":"secret"}`, `{"body":{"text":"secret","content_type":7}}`, `{"reply_to":{"from":"secret"}}`} {
		if err := Decode([]byte(input), new(DirectMessage)); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", input, err)
		}
	}
}

type edit struct{}

func (edit) Nullable(pointer string) bool { return pointer == "/a" }

func TestEveryNullIsChecked(t *testing.T) {
	wantCode(t, "allowed by its type", Decode([]byte(`{"a":null}`), new(edit)), "")
	wantCode(t, "not allowed by its type", Decode([]byte(`{"b":null}`), new(edit)), BadRequest)
	under := func(pointer string) bool { return strings.HasPrefix(pointer, "/a") }
	nulls := `[` + strings.Repeat("null,", 1000) + `null]`
	wantCode(t, "allowed", DecodeNullable([]byte(`{"a":`+nulls+`}`), new(None), under), "")
	wantCode(t, "after many allowed", DecodeNullable([]byte(`{"a":`+nulls+`,"b":null}`), new(None), under), BadRequest)
	wantCode(t, "under a huge name", DecodeNullable([]byte(`{"`+strings.Repeat("a", 1<<16)+`":`+nulls+`}`), new(None), under), BadRequest)
}

func TestResultsAreValidated(t *testing.T) {
	decodesAs[Credentials](t, Doc(`{"expires_at":1,"mode":"device","token":"t"}`),
		change{"token", text(256), ""}, change{"token", text(257), BadRequest}, change{"token", "a\r\nb: c", BadRequest}, change{"token", "", BadRequest})
	decodesAs[Challenge](t, Doc(`{"created_at":1,"expires_at":2,"nonce":"n"}`), change{"expires_at", 1, BadRequest}, change{"nonce", "é", BadRequest})
	decodesAs[DeliveryStatus](t, Doc(`{"accepted_at":1,"status":"delivering"}`),
		change{"status", DeliveryFailed, BadRequest}, change{"status", "read", BadRequest}, change{"error", Errorf(Forbidden, "no"), BadRequest})
	decodesAs[PublishResult](t, Doc(`{"staged_until":5,"status":"staged"}`), change{"staged_until", nil, BadRequest}, change{"status", StateAccepted, BadRequest})
	decodesAs[SyncParams](t, Doc(`{}`), change{"after", -1, ""}, change{"after", -2, BadRequest}, change{"limit", 0, BadRequest}, change{"limit", "1", BadRequest})
}

func TestErrorsSurviveAFrame(t *testing.T) {
	sent := Errorf(RateLimited, "wait").After(1500 * time.Millisecond).Because(ReasonFull)
	sent.Data.GroupIDs = []string{"grp_x"}
	res, err := ParseResponse(ErrorFrame(RequestID(1), sent))
	if err != nil || !reflect.DeepEqual(res.Err, sent) || RetryAfter(fmt.Errorf("sending: %w", res.Err)) != 2*time.Second {
		t.Errorf("got %+v, %v", res.Err, err)
	}
	res, err = ParseResponse([]byte(`{"jsonrpc":"2.0","id":1,"error":{"code":-1,"message":""}}`))
	if err != nil || res.Err.Code != BadGateway || res.Err.Data.Reason != ReasonUnknownCode {
		t.Errorf("an unknown code gave %+v, %v", res.Err, err)
	}
}

func TestRequestRefusals(t *testing.T) {
	request := func(members string) string { return `{"jsonrpc":"2.0","method":"m",` + members + `}` }
	for frame, want := range map[string]string{
		request(`"id":` + string(text(128))):  "",
		request(`"id":-5,"other":[null]`):     "",
		request(`"id":` + string(text(129))):  `"id":null,"error":{"code":-32600`,
		request(`"id":9007199254740992`):      `"id":null,"error":{"code":-32600`,
		request(`"id":true`):                  `"id":null,"error":{"code":-32600`,
		request(`"id":1,"other":0.5`):         `"id":1,"error":{"code":-32600`,
		request(`"id":1,"params":{"a":0.5}`):  `"id":1,"error":{"code":-32602`,
		request(`"id":1`) + "x":               `"id":null,"error":{"code":-32700`,
		`{"jsonrpc":"2.0","id":1,"method":7}`: `"id":1,"error":{"code":-32600`,
	} {
		if _, refusal := ParseRequest([]byte(frame)); (refusal == nil) != (want == "") || !strings.Contains(string(refusal), want) {
			t.Errorf("%s: got %s", frame, refusal)
		}
	}
}

func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{`{"b":[1,{"c":null}],"a":"\"\\,:}"}`, `{"\ufb33":1,"\ud83d\ude00":-2}`, `[[],{},true]`, `1e3`} {
		f.Add([]byte(seed), "name")
	}
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		doc, err := Canonical(data)
		if err != nil {
			return
		}
		var before, after any
		must(t, errors.Join(json.Unmarshal(data, &before), json.Unmarshal(doc, &after)))
		if again, _ := Canonical(doc); !again.Equal(doc) || !reflect.DeepEqual(before, after) {
			t.Fatalf("%s became %s, and then %s", data, doc, again)
		}
		if elements, ok := after.([]any); ok {
			var got []Doc
			for element := range doc.Elements() {
				got = append(got, element)
			}
			if len(got) != len(elements) || !MustEncode(got).Equal(doc) {
				t.Fatalf("the elements of %s are %s", doc, got)
			}
		}
		if !doc.IsObject() || !utf8.ValidString(name) {
			return
		}
		// Editing in place must agree with editing a map.
		var members map[string]jsontext.Value
		must(t, json.Unmarshal(doc, &members))
		if !doc.Get(name).Equal(Doc(members[name])) {
			t.Fatalf("%q of %s is %s", name, doc, doc.Get(name))
		}
		if members[name] = jsontext.Value("7"); !doc.With(name, Doc("7")).Equal(MustEncode(members)) {
			t.Fatalf("%s with %q is %s", doc, name, doc.With(name, Doc("7")))
		}
		if delete(members, name); !doc.Without(name).Equal(MustEncode(members)) {
			t.Fatalf("%s without %q is %s", doc, name, doc.Without(name))
		}
	})
}

func FuzzReadFrame(f *testing.F) {
	f.Add(AppendFrame(nil, make([]byte, 300)))
	f.Add([]byte{0x81, 0x00, 0x00})
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		payload, err := ReadFrame(r)
		if errors.Is(err, io.EOF) != (len(data) == 0) {
			t.Fatalf("%x: %v", data, err)
		}
		if err == nil && !bytes.Equal(AppendFrame(nil, payload), data[:len(data)-r.Len()]) {
			t.Fatalf("%x is not how %x is written", data, payload)
		}
	})
}

func FuzzJSONRPC(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a","method":"m","params":{"a": 1.5}}`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"m"}`))
	f.Add(ErrorFrame(RequestID(1), Errorf(RateLimited, "wait").After(time.Second)))
	f.Fuzz(func(t *testing.T, frame []byte) {
		_, _ = ParseResponse(frame)
		req, refusal := ParseRequest(frame)
		if refusal != nil {
			if res, err := ParseResponse(refusal); err != nil || res.Err == nil {
				t.Fatalf("%q is refused with %s: %v", frame, refusal, err)
			}
		} else if again, _ := ParseRequest(req.Frame()); !reflect.DeepEqual(again, req) {
			t.Fatalf("%q became %s", frame, req.Frame())
		}
	})
}

// FuzzObjects holds that no wire object crashes its reader, and that one which is read is kept whole.
func FuzzObjects(f *testing.F) {
	a, b := newPerson(f), newPerson(f)
	consent := Consent{DeviceState: a.state(f, 1), Grant: NewGrant(net, a.device, a.id, b.id)}
	send := a.send(f, b, "{}")
	for _, seed := range []Doc{MustEncode(send), MustEncode(consent), consent.DeviceState.JSON(), consent.Grant.JSON()} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var c Consent
		if Decode(data, &c) == nil {
			_ = c.Verify(net, send.Envelope, now)
		}
		_ = Decode(data, new(SendParams))
		for _, object := range []interface {
			json.Unmarshaler
			JSON() Doc
		}{new(DeviceState), new(Grant), new(Route), new(Descriptor), new(Profile), new(DeviceQuery)} {
			if want, _ := Canonical(data); object.UnmarshalJSON(data) == nil && !object.JSON().Equal(want) {
				t.Fatalf("%s is kept as %s", data, object.JSON())
			}
		}
	})
}
