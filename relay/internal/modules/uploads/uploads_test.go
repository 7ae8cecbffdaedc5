package uploads

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/relay/internal/modules/blocklist"
	"github.com/godwit-im/godwit/relay/internal/modules/channelhost"
	"github.com/godwit-im/godwit/relay/internal/modules/grouphost"
	"github.com/godwit-im/godwit/relay/internal/moduletest"
	"github.com/godwit-im/godwit/storage/relaystore"
)

const chunk = uploadwire.ChunkSize

type user struct{ *moduletest.User }

func setup(t *testing.T) user { return setupWith(t, Limits{}) }

func setupWith(t *testing.T, limits Limits) user {
	t.Parallel()
	return user{start(t, Rooms{grouphost.MayUpload, channelhost.MayUpload}, limits).DeviceOf(neo.GenerateKey())}
}

func start(t *testing.T, rooms Rooms, limits Limits) *moduletest.Rig {
	return moduletest.New(t, false, func(r *moduletest.Rig) {
		r.Sweeps = []core.Sweep{New(r.Env, r.Accounts, blocklist.New(r.Env, r.Accounts), rooms, limits).Sweep}
	})
}

func call[R any](u user, m protocol.Method, params any) (result R, _ error) {
	doc, err := u.Call(m, protocol.MustEncode(params))
	if err != nil {
		return result, err
	}
	return result, protocol.Decode(doc, &result)
}

func (u user) lease(size int) (uploadwire.Lease, error) {
	return call[uploadwire.Lease](u, uploadwire.MethodLease, uploadwire.LeaseParams{Size: int64(size)})
}

func (u user) request(verb string, l uploadwire.Lease, query string, body io.Reader, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(verb, uploadwire.URI("https://relay.test"+protocol.BasePath, u.ID, l.ID)+query, body)
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	w := httptest.NewRecorder()
	u.Env.API.ServeHTTP(w, r)
	return w
}

func (u user) put(l uploadwire.Lease, offset int, body []byte, want int) {
	u.Helper()
	w := u.request("PUT", l, "?offset="+strconv.Itoa(offset), bytes.NewReader(body), uploadwire.TokenHeader, protocol.Bytes(l.Token[:]).String())
	if w.Code != want {
		u.Fatalf("PUT at %d: %d %s, want %d", offset, w.Code, w.Body, want)
	}
}

// get wants content, or if that is nil, not_found.
func (u user) get(l uploadwire.Lease, want []byte, header ...string) {
	u.Helper()
	if w := u.request("GET", l, "", nil, header...); want == nil && w.Code != http.StatusNotFound || want != nil && !bytes.Equal(w.Body.Bytes(), want) {
		u.Fatalf("GET: status %d with %d bytes, want %d bytes", w.Code, w.Body.Len(), len(want))
	}
}

func TestAnUploadResumesAndNeverChanges(t *testing.T) {
	u, content := setup(t), []byte(protocol.Random(2*chunk+100))
	l := moduletest.Must(u.lease(len(content)))
	u.put(uploadwire.Lease{ID: l.ID}, 0, content, http.StatusNotFound)
	u.put(l, 0, append(content, 0), http.StatusRequestEntityTooLarge)
	u.put(l, 1, content[1:], http.StatusBadRequest)
	u.put(l, chunk, content[chunk:], http.StatusConflict)
	u.put(l, 0, content[:chunk+10], http.StatusServiceUnavailable)
	u.get(l, nil)

	u.Restart()
	if status := moduletest.Must(call[uploadwire.Status](u, uploadwire.MethodStatus, uploadwire.Params{ID: l.ID})); status.Received != chunk {
		t.Fatalf("it has %d bytes", status.Received)
	}
	u.DiskFull.Store(true)
	u.put(l, chunk, content[chunk:], http.StatusServiceUnavailable)
	u.DiskFull.Store(false)
	u.put(l, chunk, content[chunk:], http.StatusNoContent)
	u.put(l, 0, make([]byte, len(content)), http.StatusNoContent)
	u.get(l, content)
	u.get(l, content[chunk-1:], "Range", "bytes="+strconv.Itoa(chunk-1)+"-")
	u.get(l, content, "Range", "bytes=0-0,600000-600000")
	if header := u.request("GET", l, "", nil).Header(); header.Get("Content-Type") != "application/octet-stream" || header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("a browser may take it for a page: %v", header)
	}
}

func TestLeasesAreLimited(t *testing.T) {
	u := setupWith(t, Limits{Quota: 150 << 20, Space: 200 << 20})
	_, err := u.lease(100<<20 + 17)
	u.Want(protocol.RequestTooLarge, err, "more than a file of 100 MiB")
	_, err = u.lease(0)
	u.Want(protocol.BadRequest, err, "nothing")

	moduletest.Must(u.lease(100<<20 + 16))
	_, err = u.lease(60 << 20)
	if protocol.ReasonOf(err) != uploadwire.ReasonQuota || protocol.RetryAfter(err) <= 0 || !strings.Contains(err.Error(), "60.0 MiB, and 100.0 MiB of the daily quota of 150.0 MiB") {
		t.Errorf("past the quota: %v", err)
	}
	other := user{u.DeviceOf(neo.GenerateKey())}
	moduletest.Must(other.lease(60 << 20))
	if _, err = other.lease(60 << 20); protocol.ReasonOf(err) != uploadwire.ReasonSpace {
		t.Errorf("past the relay's space: %v", err)
	}
	u.Pass(moduletest.Day) // the unused leases lapse
	moduletest.Must(u.lease(100 << 20))
}

func TestAVisitorNeedsARight(t *testing.T) {
	u := setup(t)
	u.Visitor = u.Cert.Account
	grantor := u.DeviceOf(neo.GenerateKey())
	devices := protocol.Devices{grantor.Cert.ID(u.Network): grantor.Cert}
	u.Accounts.DevicesFunc = func(relaystore.Reader, protocol.AccountID) (protocol.Devices, error) { return devices, nil }
	u.Accounts.MayMessageFunc = func(_ relaystore.Reader, from, to protocol.AccountID, auth protocol.Authorization) error {
		return auth.Verify(u.Network, from, to, devices, u.Now())
	}
	grant := func(to protocol.AccountID) uploadwire.Right {
		return uploadwire.Right{Grant: protocol.NewGrant(u.Network, grantor.Device, grantor.Cert.Account, to)}
	}
	for what, c := range map[string]struct {
		right uploadwire.Right
		want  protocol.Code
	}{
		"none":            {uploadwire.Right{}, protocol.Forbidden},
		"not its group":   {uploadwire.Right{Group: "grp_AAAAAAAAAAAAAAAAAAAAAA"}, protocol.Forbidden},
		"no such channel": {uploadwire.Right{Channel: "chan_AAAAAAAAAAAAAAAAAAAAAA"}, protocol.NotFound},
		"another's grant": {grant(u.DeviceOf(neo.GenerateKey()).Cert.Account), protocol.Forbidden},
		"its own grant":   {grant(u.Visitor), ""},
	} {
		_, err := call[uploadwire.Lease](u, uploadwire.MethodLease, uploadwire.LeaseParams{Size: 1, Right: c.right})
		u.Want(c.want, err, what)
	}
}

func TestUploadsAreFoundByTheirAccountAndSwept(t *testing.T) {
	u, content, label := setup(t), []byte(protocol.Random((sweepChunks+1)*chunk+1)), protocol.Key32{1}
	sibling, stranger := user{u.DeviceOf(u.Key)}, user{u.DeviceOf(neo.GenerateKey())}
	find := func(u user) (uploadwire.Found, error) {
		return call[uploadwire.Found](u, uploadwire.MethodFind, uploadwire.FindParams{Label: label})
	}
	kept := moduletest.Must(call[uploadwire.Lease](u, uploadwire.MethodLease, uploadwire.LeaseParams{Size: int64(len(content)), Label: &label}))
	_, err := find(sibling)
	u.Want(protocol.NotFound, err, "finding it unfinished")
	u.put(kept, 0, content, http.StatusNoContent)
	if found := moduletest.Must(find(sibling)); found != (uploadwire.Found{ID: kept.ID, Size: int64(len(content))}) {
		t.Errorf("found %+v", found)
	}
	_, err = find(stranger)
	u.Want(protocol.NotFound, err, "finding another account's")

	deleted := moduletest.Must(u.lease(3))
	u.put(deleted, 0, []byte("abc"), http.StatusNoContent)
	u.Want(protocol.NotFound, stranger.Do(uploadwire.MethodDelete, uploadwire.Params{ID: deleted.ID}), "deleting another account's")
	u.Want("", sibling.Do(uploadwire.MethodDelete, uploadwire.Params{ID: deleted.ID}), "deleting")
	u.get(deleted, nil)

	u.Pass(31*moduletest.Day - time.Second)
	u.get(kept, content)
	u.Pass(time.Second)
	u.get(kept, nil)
	u.Want("", u.Env.Store.View(t.Context(), func(r relaystore.Reader) error {
		for _, table := range []string{chunks, string(uploads), string(due), string(labels)} {
			if left := moduletest.Must(r.Scan(table, relaystore.Keys{})); len(left) > 0 {
				t.Errorf("%s still has %d records", table, len(left))
			}
		}
		held, _, err := usage.Get(r, spaceScope)
		return protocol.First(err, protocol.Require(held == 0, "space is still counted"))
	}), "after the sweep")
}
