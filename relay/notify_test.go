package relay_test

import (
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	raw "github.com/godwit-im/godwit/relay/internal/rawclient"
)

const notifyVectors = "message-encryption-v1-notify.json"

// notifyingAs returns a message whose envelope has the notify of a vector's, or none, and is signed anew.
func (u *user) notifyingAs(message, vector object) object {
	envelope := message.Obj("envelope").With()
	delete(envelope, "notify")
	delete(envelope, "device_signature")
	if value, set := vector["notify"]; set {
		envelope["notify"] = value
	}
	return message.With("envelope", u.device.Sign(envelope))
}

func TestNotifyMustBeABoolean(t *testing.T) {
	w := newWorld(t)
	var cases []struct {
		Set   raw.Object `json:"set"`
		Valid bool       `json:"expected_format_valid"`
	}
	vectors.Load(t, notifyVectors).DecodeAt(t, "/notification/field_cases", &cases)
	home := w.relay()
	ann, bob := w.user(home), w.user(home)
	var accepted []string
	for _, c := range cases {
		if m := ann.notifyingAs(ann.message(bob), c.Set); c.Valid {
			ann.ok("message.send", m)
			accepted = append(accepted, idOf(m))
		} else {
			ann.refused("bad_request", "message.send", m)
		}
	}
	bob.holds(accepted)
}

// Only a new timeline entry wakes a device, so a retry that adds none wakes nobody.
func TestARetryCannotChangeNotify(t *testing.T) {
	w := newWorld(t)
	var cases []struct {
		Name     string     `json:"name"`
		Accepted raw.Object `json:"accepted_envelope"`
		Retry    raw.Object `json:"retry_envelope"`
		Result   string     `json:"expected_result"`
	}
	vectors.Load(t, notifyVectors).DecodeAt(t, "/notification/retry_cases", &cases)
	ann, bob := w.user(w.relay()), w.user(w.relay())
	ann.meet(bob)
	var ids []string
	var retries []object
	for _, c := range cases {
		m := ann.notifyingAs(ann.message(bob), c.Accepted)
		ann.ok("message.send", m)
		first, retry := ann.settled(idOf(m)), ann.notifyingAs(m, c.Retry)
		if c.Result == "original_result" {
			same(w, c.Name, ann.ok("message.send", retry), first)
		} else {
			ann.refused(c.Result, "message.send", retry)
		}
		ids, retries = append(ids, idOf(m)), append(retries, retry)
	}

	// A new home knows none of them, so each retry reaches Bob's relay as a message.deliver.
	ann.moveTo(w.relay())
	ann.meet(bob)
	for i, c := range cases {
		ann.ok("message.send", retries[i])
		if c.Result == "original_result" {
			ann.delivered(ids[i])
		} else {
			same(w, c.Name, ann.settled(ids[i]).Obj("error").Str("code"), c.Result)
		}
	}
	bob.holds(ids)
}
