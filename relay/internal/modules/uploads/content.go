package uploads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/internal/uploadwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// requested returns the upload that a request's path names.
func (h *Service) requested(r *http.Request, allow func(upload) bool) (upload, error) {
	var id uploadwire.ID
	if id.UnmarshalText([]byte(r.PathValue("id"))) != nil || r.PathValue("relay") != string(h.ID) {
		return upload{}, errNoUpload
	}
	return core.View(r.Context(), h.Store, func(reader relaystore.Reader) (upload, error) { return h.find(reader, id, allow) })
}

// receive stores whole chunks from an offset on. Each is committed as it arrives, so a request that
// breaks off is resumed, not repeated.
func (h *Service) receive(w http.ResponseWriter, r *http.Request) error {
	token, _ := protocol.ParseBytes(r.Header.Get(uploadwire.TokenHeader))
	leased := func(u upload) bool { return u.TokenHash == sha256.Sum256(token) }
	u, err := h.requested(r, leased)
	if err != nil {
		return err
	}
	offset, err := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	switch {
	case err != nil || offset < 0 || offset%uploadwire.ChunkSize != 0:
		return protocol.Errorf(protocol.BadRequest, "offset must be a multiple of %d", uploadwire.ChunkSize)
	case offset > u.Received:
		return protocol.Errorf(protocol.StateConflict, "only %d bytes have been received", u.Received)
	case r.ContentLength > u.Size-offset:
		return protocol.Errorf(protocol.RequestTooLarge, "the lease is for %d bytes", u.Size)
	}
	end, body := u.Size, api.SlowBody(w, r.Body)
	if r.ContentLength > 0 {
		end = offset + r.ContentLength
	}
	for buffer := make([]byte, min(uploadwire.ChunkSize, u.Size)); offset < end; offset += uploadwire.ChunkSize {
		chunk := buffer[:min(uploadwire.ChunkSize, u.Size-offset)]
		if _, err := io.ReadFull(body, chunk); err != nil {
			return protocol.Errorf(protocol.TemporarilyUnavailable, "the content did not arrive whole")
		}
		if err := h.Store.Update(r.Context(), []string{scopeOf(u.ID)}, func(tx relaystore.Tx) error {
			u, err := h.find(tx, u.ID, leased)
			if err != nil || u.Received > offset { // what is stored never changes
				return err
			}
			return u.add(tx, chunk)
		}); err != nil {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (u upload) add(tx relaystore.Tx, chunk []byte) error {
	if !u.Unwanted {
		if err := tx.Put(chunks, relaystore.Record{Key: chunkKey(u.ID, u.Received), Value: chunk}); err != nil {
			return err
		}
	}
	u.Received += int64(len(chunk))
	if u.finished() {
		return u.endAt(tx, u.KeepUntil)
	}
	return uploads.Put(tx, string(u.ID), u)
}

// serve sends finished content, or one range of it. No browser may take it for a page of the relay's.
func (h *Service) serve(w http.ResponseWriter, r *http.Request) error {
	u, err := h.requested(r, func(u upload) bool { return u.finished() && !u.Unwanted })
	if err != nil {
		return err
	}
	if !oneRange.MatchString(r.Header.Get("Range")) { // each further range could cost a chunk's read
		r.Header.Del("Range")
	}
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", "attachment")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	content := &content{ctx: r.Context(), service: h, id: u.ID}
	http.ServeContent(api.SlowAnswer(w), r, "", time.Time{}, io.NewSectionReader(content, 0, u.Size))
	return nil
}

var oneRange = regexp.MustCompile(`^bytes=\d*-\d*$`)

// content reads an upload for one response, and holds the chunk that it is in.
type content struct {
	ctx     context.Context
	service *Service
	id      uploadwire.ID
	key     string
	chunk   []byte
}

func (c *content) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if key := chunkKey(c.id, at); key != c.key {
			c.key = key
			c.chunk, err = c.service.chunk(c.ctx, key)
		}
		within := int(at % uploadwire.ChunkSize)
		if err != nil || within >= len(c.chunk) {
			return n, cmp.Or(err, io.EOF)
		}
		n += copy(p[n:], c.chunk[within:])
	}
	return n, nil
}

// chunk returns stored content, which never changes.
func (h *Service) chunk(ctx context.Context, key string) ([]byte, error) {
	if chunk, ok := h.recent.Get(key); ok {
		return chunk, nil
	}
	record, err := core.View(ctx, h.Store, func(r relaystore.Reader) (relaystore.Record, error) { return r.Get(chunks, key) })
	if err == nil {
		h.recent.Add(key, record.Value)
	}
	return record.Value, err
}
