// Package upload puts content on a relay under a lease, and fetches it back. Content is streamed,
// and both directions resume. It is the caller who encrypts it, and checks what it gets.
//
// Errors are as in package session: a relay's refusal is a bare [*protocol.Error].
package upload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/channel"
)

// Right is why a device may upload to a relay that is not its home. At home the zero value will do.
type Right = uploadwire.Right

// Lease is room on a relay. Store it to resume an upload after a restart.
type Lease struct {
	uploadwire.Lease
	Relay session.Target
	Size  int64
}

// URI returns where the content is once it has been sent.
func (l Lease) URI() string { return uploadwire.URI(l.Relay.Endpoint, l.Relay.ID, l.ID) }

// Offered reports whether a relay takes uploads.
func Offered(conn *session.Conn) bool { return conn.Descriptor.Has(uploadwire.Capability) }

// Reserve gets a lease for exactly size bytes. Each call is charged to the day's quota.
func Reserve(ctx context.Context, conn *session.Conn, size int64, right Right) (Lease, error) {
	return reserve(ctx, conn, uploadwire.LeaseParams{Size: size, Right: right})
}

// ReserveLabelled is [Reserve] at home, for an upload that the account's devices can [Find].
func ReserveLabelled(ctx context.Context, conn *session.Conn, size int64, label protocol.Key32) (Lease, error) {
	return reserve(ctx, conn, uploadwire.LeaseParams{Size: size, Label: &label})
}

// Find returns the account's finished upload that has a label. If there is none, it is refused as not_found.
func Find(ctx context.Context, conn *session.Conn, label protocol.Key32) (Lease, error) {
	found, err := session.Call[uploadwire.Found](ctx, conn, uploadwire.MethodFind, uploadwire.FindParams{Label: label})
	return Lease{uploadwire.Lease{ID: found.ID}, session.Target{ID: conn.Descriptor.RelayID, Endpoint: conn.Endpoint()}, found.Size}, err
}

func reserve(ctx context.Context, conn *session.Conn, params uploadwire.LeaseParams) (Lease, error) {
	if !Offered(conn) {
		return Lease{}, protocol.Errorf(protocol.MethodNotFound, "this relay takes no uploads")
	}
	lease, err := session.Call[uploadwire.Lease](ctx, conn, uploadwire.MethodLease, params)
	return Lease{lease, conn.Target(), params.Size}, err
}

// Send uploads what the relay does not have yet of content, which must be the same in every call.
// progress, if not nil, is told how many bytes have gone so far. A lease that has lapsed is refused
// as not_found.
func Send(ctx context.Context, dialer *session.Dialer, conn *session.Conn, lease Lease, content io.ReaderAt, progress func(done int64)) error {
	status, err := session.Call[uploadwire.Status](ctx, conn, uploadwire.MethodStatus, uploadwire.Params{ID: lease.ID})
	if err != nil || status.Received == lease.Size {
		return err
	}
	if err := protocol.Require(0 <= status.Received && status.Received < lease.Size, "it is not within the lease"); err != nil {
		return session.InvalidAnswer(uploadwire.MethodStatus, err)
	}
	t := start(ctx, From(dialer, lease.Relay.ID, conn.Endpoint()), lease.Relay.ID, status.Received, progress)
	defer t.end()
	lease.Relay.Endpoint = conn.Endpoint()
	// One chunk a request passes a proxy that takes at most 1 MiB, as nginx does by default.
	for offset := status.Received; offset < lease.Size && err == nil; offset += uploadwire.ChunkSize {
		err = t.put(lease, io.NewSectionReader(content, offset, min(uploadwire.ChunkSize, lease.Size-offset)), offset)
	}
	return err
}

func (t *transfer) put(lease Lease, part *io.SectionReader, offset int64) error {
	body := &watched{t: t, r: part, buffered: part.Size()}
	req, err := http.NewRequestWithContext(t.ctx, http.MethodPut, lease.URI()+"?offset="+strconv.FormatInt(offset, 10), body)
	if err != nil {
		return err
	}
	req.ContentLength = part.Size()
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set(uploadwire.TokenHeader, protocol.Bytes(lease.Token[:]).String())
	res, err := t.transport.RoundTrip(req)
	if err != nil {
		if unread := body.failure(); unread != nil {
			return fmt.Errorf("reading what is to be uploaded: %w", unread)
		}
		return t.broken()
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusNoContent {
		return refusal(res)
	}
	return nil
}

// Delete has a relay drop an upload of this account's, finished or not. One that is gone already is no error.
func Delete(ctx context.Context, conn *session.Conn, id uploadwire.ID) error {
	_, err := session.Call[protocol.None](ctx, conn, uploadwire.MethodDelete, uploadwire.Params{ID: id})
	if protocol.CodeOf(err) == protocol.NotFound {
		return nil
	}
	return err
}

// Moderate is [Delete] for anyone's upload that was made for a channel in which this account may post.
func Moderate(ctx context.Context, conn *session.Conn, id uploadwire.ID, in channel.ID) error {
	_, err := session.Call[protocol.None](ctx, conn, uploadwire.MethodModerate, uploadwire.ModerateParams{ID: id, Channel: in})
	if protocol.CodeOf(err) == protocol.NotFound {
		return nil
	}
	return err
}

// Fetch writes an upload to w, from offset to size, which is its whole length. It needs no session,
// and follows no redirect. progress is as in [Send]. Content that has expired is refused as not_found.
func Fetch(ctx context.Context, source Source, uri string, offset, size int64, w io.Writer, progress func(done int64)) error {
	relay, _, ok := uploadwire.ParseURI(uri)
	if !ok {
		return fault.New(fault.BadInput, "this is not the address of an upload")
	}
	if offset >= size {
		return nil
	}
	t := start(ctx, source, relay, offset, progress)
	defer t.end()
	req, err := http.NewRequestWithContext(t.ctx, http.MethodGet, uri, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	res, err := t.transport.RoundTrip(req)
	if err != nil {
		return t.broken()
	}
	defer res.Body.Close()
	switch {
	case res.StatusCode >= 400 && res.StatusCode != http.StatusRequestedRangeNotSatisfiable:
		return refusal(res)
	case res.Header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", offset, size-1, size):
		return fault.New(fault.BadRelay, "what the relay holds does not have the %d bytes that were announced", size)
	}
	body := &watched{t: t, r: res.Body}
	_, err = io.CopyN(w, body, size-offset)
	if errors.Is(err, io.EOF) || body.failure() != nil {
		return t.broken()
	}
	return err
}

func refusal(res *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, 16<<10))
	refused := new(protocol.Error)
	switch status := res.StatusCode; {
	case protocol.Decode(body, refused) == nil && refused.Code.Known():
		return refused
	case slices.Contains([]int{http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType}, status):
		return protocol.Errorf(protocol.Forbidden, "a proxy in front of the relay refuses it with HTTP status %d", status)
	}
	return fault.New(fault.Unreachable, "the relay's address answers with HTTP status %d", res.StatusCode)
}
