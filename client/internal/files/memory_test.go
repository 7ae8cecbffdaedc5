package files_test

import (
	"bytes"
	"os"
	"runtime"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/test/testnet"
)

func TestSendingAFileDoesNotHoldItInMemory(t *testing.T) {
	const size = 32 << 20
	alice := newUser(t, "Alice", testnet.Relay(t).Link())
	alice.Open(offline)
	content := protocol.Random(size)
	path := write(t, "large", content)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m := must(alice.SendFiles(t.Context(), alice.ID, client.Outgoing{}, path))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > size/4 {
		t.Errorf("sending %d bytes allocates %d", size, used)
	}
	if saved := must(alice.SaveFiles(t.Context(), m.ID, t.TempDir())); !bytes.Equal(must(os.ReadFile(saved[0])), content) {
		t.Error("what is saved is not what was sent")
	}
}
