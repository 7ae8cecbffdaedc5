package grouphost

import (
	"testing"

	"github.com/godwit-im/godwit/internal/testkit/vectors"
	"github.com/godwit-im/godwit/protocol"
)

func TestARetryCannotChangeNotify(t *testing.T) {
	var cases []struct {
		Name     string        `json:"name"`
		Accepted protocol.Doc  `json:"accepted_envelope"`
		Retry    protocol.Doc  `json:"retry_envelope"`
		Result   protocol.Code `json:"expected_result"`
	}
	vectors.Load(t, "groups-v1.json").DecodeAt(t, "/notification/retry_cases", &cases)
	r := newRig(t, true)
	var sequences []int64
	for _, c := range cases {
		base := r.owner.message(r.state().Epoch, 10).JSON().Without("device_signature")
		// submit sends the message with the notify of a vector's envelope, or none.
		submit := func(vector protocol.Doc) (int64, error) {
			doc := base
			if value := vector.Get("notify"); value != nil {
				doc = doc.With("notify", value)
			}
			return r.owner.submit(network.Sign(doc, r.owner.Device, "device_signature"))
		}
		first := must(submit(c.Accepted))
		if again, err := submit(c.Retry); c.Result == "original_result" {
			r.equal(c.Name, must(again, err), first)
		} else {
			r.Want(c.Result, err, c.Name)
		}
		sequences = append(sequences, first)
	}
	r.equal("the timeline", r.owner.messages(), sequences)
}
