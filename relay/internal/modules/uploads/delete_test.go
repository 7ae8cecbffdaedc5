package uploads

import (
	"net/http"
	"testing"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func TestOnlyAChannelsWritersModerateOnlyItsUploads(t *testing.T) {
	t.Parallel()
	const news channel.ID = "chan_AAAAAAAAAAAAAAAAAAAAAA"
	var descriptor channel.Descriptor
	rig := start(t, Rooms{Channel: func(_ relaystore.Reader, _ channel.ID, a protocol.AccountID) error { return descriptor.CheckWriter(a) }}, Limits{})
	author, owner, reader := user{rig.DeviceOf(neo.GenerateKey())}, user{rig.DeviceOf(neo.GenerateKey())}, user{rig.DeviceOf(neo.GenerateKey())}
	descriptor.Creator = owner.Cert.Account
	moderate := func(u user, l uploadwire.Lease) error {
		return u.Do(uploadwire.MethodModerate, uploadwire.ModerateParams{ID: l.ID, Channel: news})
	}
	content, private := []byte("abc"), moduletest.Must(author.lease(3))
	posted := moduletest.Must(call[uploadwire.Lease](author, uploadwire.MethodLease, uploadwire.LeaseParams{Size: 3, Right: uploadwire.Right{Channel: news}}))
	author.put(private, 0, content, http.StatusNoContent)
	author.put(posted, 0, content, http.StatusNoContent)

	rig.Want(protocol.Forbidden, moderate(reader, posted), "a reader")
	rig.Want(protocol.NotFound, moderate(owner, private), "an upload for another chat")
	rig.Want(protocol.BadRequest, owner.Do(uploadwire.MethodModerate, uploadwire.Params{ID: private.ID}), "no channel")
	author.get(posted, content)
	rig.Want("", moderate(owner, posted), "the owner")
	author.get(posted, nil)
	author.get(private, content)
	rig.Want("", rig.Env.Store.View(t.Context(), func(r relaystore.Reader) error {
		left, err := r.Scan(chunks, relaystore.Keys{})
		return protocol.First(err, protocol.Require(len(left) == 1, "the content is still stored"))
	}), "before any sweep")
}
