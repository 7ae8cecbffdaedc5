package rendezvous

import (
	"testing"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/devicewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
)

func TestTurnsAreTakenOnceAndInOrder(t *testing.T) {
	r := moduletest.New(t, false, func(r *moduletest.Rig) { Serve(r.Env, r.Accounts) })
	first, visitor, joiner := r.DeviceOf(neo.GenerateKey()), r.DeviceOf(neo.GenerateKey()), r.DeviceOf(neo.GenerateKey())
	r.Visitor, joiner.Mode = visitor.Cert.Account, ""
	meeting := devicewire.Meeting{ID: protocol.Key32{1}}
	put := func(u *moduletest.User, turn int, data string) error {
		return u.Do(devicewire.LinkPut, devicewire.PutParams{GetParams: devicewire.GetParams{Meeting: meeting, Turn: turn}, Data: []byte(data)})
	}
	r.Want(protocol.Unauthorized, joiner.Do(devicewire.LinkOpen, meeting), "opening without a session")
	r.Want(protocol.Forbidden, visitor.Do(devicewire.LinkOpen, meeting), "opening away from home")
	r.Want(protocol.NotFound, put(joiner, 0, "a"), "before it is open")
	r.Want("", first.Do(devicewire.LinkOpen, meeting), "opening")
	r.Want(protocol.StateConflict, r.DeviceOf(neo.GenerateKey()).Do(devicewire.LinkOpen, meeting), "taking it over")
	r.Want(protocol.StateConflict, put(joiner, 2, "c"), "too early")
	r.Want(protocol.BadRequest, put(joiner, 0, ""), "nothing")
	r.Want(protocol.BadRequest, put(joiner, devicewire.Turns, "e"), "past the last turn")
	r.Want(protocol.RequestTooLarge, put(joiner, 0, string(make([]byte, devicewire.MaxTurnSize+1))), "too much")
	r.Want("", put(joiner, 0, "a"), "the first turn")
	r.Restart()
	r.Want("", put(joiner, 0, "a"), "the same again")
	r.Want(protocol.StateConflict, put(joiner, 0, "b"), "a second use")
	r.Want(protocol.Forbidden, put(joiner, 1, "b"), "the other side's turn")
	r.Want("", put(first, 1, "b"), "the answer")
	for turn, want := range []string{`{"data":"YQ"}`, `{"data":"Yg"}`, `{}`} {
		if got, err := joiner.Call(devicewire.LinkGet, protocol.MustEncode(devicewire.GetParams{Meeting: meeting, Turn: turn})); string(got) != want {
			t.Errorf("turn %d is %s, %v", turn, got, err)
		}
	}
	r.Pass(devicewire.LinkLife)
	r.Want(protocol.NotFound, put(joiner, 2, "c"), "after five minutes")

	for n := range byte(maxOpen + 1) {
		r.Want("", first.Do(devicewire.LinkOpen, devicewire.Meeting{ID: protocol.Key32{2, n}}), "opening more")
	}
	meeting.ID = protocol.Key32{2, 0}
	r.Want(protocol.NotFound, put(joiner, 0, "a"), "the oldest of too many")
	meeting.ID = protocol.Key32{2, 1}
	r.Want("", put(joiner, 0, "a"), "the next")
	r.Want("", joiner.Do(devicewire.LinkClose, meeting), "closing")
	r.Want(protocol.NotFound, put(first, 1, "b"), "after it is closed")
}
