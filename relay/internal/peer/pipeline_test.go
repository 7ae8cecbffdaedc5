package peer

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-yamux/v5"
	"github.com/multiformats/go-multistream"
)

// readProposal reads the two lines by which a protocol is proposed, and answers neither.
func readProposal(t *testing.T, r io.Reader, name string) {
	t.Helper()
	for _, want := range []string{multistream.ProtocolID, name} {
		if got, err := multistream.ReadNextToken[string](r); got != want {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestNoiseBeginsWithItsProposal(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	must(t, theirs.SetDeadline(time.Now().Add(handshakeTimeout)))
	key, remote := randomKey(t), randomKey(t).id
	go func() { _, _, _ = secure(t.Context(), ours, key, []byte("{}"), remote) }()
	readProposal(t, theirs, noise.ID)
	_, err := io.ReadFull(theirs, make([]byte, 2+32)) // a length, and the ephemeral key
	must(t, err)
}

func TestARepeatableRequestGoesWithItsProposal(t *testing.T) {
	ours, theirs := net.Pipe()
	c := newConn(dialTarget{}, 0, subnetOf(ours.RemoteAddr()))
	var err error
	c.session, err = yamux.Client(c.watch(ours), nil, nil)
	must(t, err)
	defer c.session.Close()
	other, err := yamux.Server(theirs, nil, nil)
	must(t, err)
	defer other.Close()

	key := keyOf("k")
	go func() {
		_ = c.exchange(t.Context(), kadOpening, roundTrip(message{op: getValue, key: key[:]}, new(message)))
	}()
	s, err := other.AcceptStream()
	must(t, err)
	readProposal(t, s, kadProtocol)
	_, err = readMessage(s)
	must(t, err)
}

func TestOnlyARepeatableRequestIsSentAgain(t *testing.T) {
	for _, repeatable := range []bool{false, true} {
		a, b := pair(t)
		a.Pin(b.link())
		b.set(func() {
			b.serving = func(string) (jsontext.Value, error) {
				b.set(func() { b.serving = nil })
				return nil, a.table.connected(b.id()).session.Close()
			}
		})
		_, err := a.Call(t.Context(), b.id(), Request{Method: "echo", Repeatable: repeatable})
		if repeatable {
			must(t, err)
		} else {
			wantError(t, err, ErrOutcomeUnknown)
		}
	}
}
