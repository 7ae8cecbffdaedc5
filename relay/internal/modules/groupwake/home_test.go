package groupwake

import (
	"testing"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/wakewire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const host protocol.RelayID = "the host"

// world is a home with one account, and stands in for its push addresses.
type world struct {
	*moduletest.Rig
	home        *Home
	desk, phone *moduletest.User
	token       wakewire.Token
	woken       int
}

func (w *world) Wakeable(_ relaystore.Reader, _ protocol.AccountID, ids []protocol.DeviceID) ([]protocol.DeviceID, error) {
	return ids, nil
}

func (w *world) Wake(relaystore.Tx, protocol.AccountID, []protocol.DeviceID) error {
	w.woken++
	return nil
}

func setup(t *testing.T) *world {
	t.Parallel()
	w := &world{token: wakewire.Token{1}}
	w.Rig = moduletest.New(t, false, func(r *moduletest.Rig) {
		r.Accounts.DevicesFunc = func(relaystore.Reader, protocol.AccountID) (protocol.Devices, error) {
			return protocol.Devices{w.desk.Cert.ID(w.Network): w.desk.Cert, w.phone.Cert.ID(w.Network): w.phone.Cert}, nil
		}
		w.home = NewHome(r.Env, r.Accounts, w)
	})
	w.desk = w.DeviceOf(neo.GenerateKey())
	w.phone = w.DeviceOf(w.desk.Key)
	return w
}

func (w *world) permit(from *moduletest.User, p wakewire.Permission) {
	p.Tag = wakewire.Tag(w.token.Ticket(), host)
	w.Want("", from.Do(wakewire.Permit, wakewire.Permits{Permits: []wakewire.Permission{p}}), "permitting")
}

func (w *world) call(from protocol.RelayID, senders ...protocol.Key32) (wakewire.Answer, error) {
	return w.home.wake(w.Context(), from, wakewire.Call{Account: w.desk.Cert.Account, Ticket: w.token.Ticket(), Senders: senders})
}

func (w *world) expect(what string, from protocol.RelayID, wanted, woken bool, senders ...protocol.Key32) {
	w.Helper()
	before := w.woken
	answer, err := w.call(from, senders...)
	if err != nil || answer.Wanted != wanted || w.woken > before != woken {
		w.Errorf("%s: wanted %v, woken %v, error %v", what, answer.Wanted, w.woken > before, err)
	}
}

func TestOnlyThePermittedHostWakes(t *testing.T) {
	w, blocked := setup(t), protocol.Key32{7}
	w.expect("unasked", host, false, false)
	w.permit(w.desk, wakewire.Permission{Blocked: []protocol.Key32{blocked}})
	w.expect("asked", host, true, true)
	w.expect("another relay with the ticket", "another", false, false)
	w.expect("a blocked sender", host, true, false, blocked)
	w.expect("among others", host, true, true, blocked, protocol.Key32{8})
	w.token[0]++
	w.expect("another ticket", host, false, false)
}

func TestADeviceThatIsBehindUndoesNothing(t *testing.T) {
	w := setup(t)
	w.permit(w.desk, wakewire.Permission{Revision: 5, Off: true})
	w.permit(w.phone, wakewire.Permission{Revision: 4})
	w.permit(w.phone, wakewire.Permission{Revision: 5})
	w.expect("muted", host, false, false)
	w.permit(w.desk, wakewire.Permission{Revision: 5})
	w.expect("taken back by the same device", host, true, true)
	w.permit(w.phone, wakewire.Permission{Revision: 6, Off: true})
	w.phone = w.DeviceOf(w.desk.Key)
	w.permit(w.desk, wakewire.Permission{Revision: 5})
	w.expect("said by a removed device", host, true, true)
}

func TestAHostIsRateLimited(t *testing.T) {
	w := setup(t)
	w.permit(w.desk, wakewire.Permission{})
	var err error
	for i := 0; i < 100*hostRate.Burst && err == nil; i++ {
		_, err = w.call(host)
	}
	w.Want(protocol.RateLimited, err, "a flood")
}

func TestPermitsAreBounded(t *testing.T) {
	w := setup(t)
	w.permit(w.desk, wakewire.Permission{})
	w.Want(protocol.BadRequest, w.desk.Do(wakewire.Permit, protocol.Doc(`{"permits":[{"tag":"short","revision":0}]}`)), "a bad tag")
	for range maxPermits/wakewire.MaxBatch + 1 {
		batch := make([]wakewire.Permission, wakewire.MaxBatch)
		for i := range batch {
			batch[i] = wakewire.Permission{Tag: protocol.Key32(protocol.Random(32)), Off: true}
		}
		w.Want("", w.desk.Do(wakewire.Permit, wakewire.Permits{Permits: batch}), "permitting")
	}
	w.Want("", w.Env.Store.View(w.Context(), func(r relaystore.Reader) error {
		all, err := permits.Scan(r, relaystore.Keys{})
		if len(all) != maxPermits {
			t.Errorf("%d permits are kept", len(all))
		}
		return err
	}), "counting")
	w.expect("one that is on", host, true, true)
}
