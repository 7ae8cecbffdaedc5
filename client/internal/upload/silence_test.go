package upload

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
)

func TestAnAbandonedHandshakeEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer far.Close()
		source := Source{Dial: func(context.Context, string, string) (net.Conn, error) { return near, nil }}
		id := uploadwire.ID("up_" + protocol.Random(16).String())
		uri := uploadwire.URI("https://relay.example/meshline/v1", protocol.RelayIDOf(neo.GenerateKey().Public()), id)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := Fetch(ctx, source, uri, 0, 1, io.Discard, nil); ctx.Err() == nil {
			t.Fatalf("it did not wait: %v", err)
		}
		_ = far.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.Copy(io.Discard, far); err != nil {
			t.Errorf("the connection is still open: %v", err)
		}
	})
}
