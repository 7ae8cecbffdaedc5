// Package upload puts content on a relay under a lease, and fetches it back. Content is streamed,
// and both directions resume. It is the caller who encrypts it, and checks what it gets.
//
// Errors are as in package session: a relay's refusal is a bare [*protocol.Error].
package upload

import (
	"context"
	"io"
	"net/http"
	"slices"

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
