package control

import (
	"bytes"
	"io"
	"net"

	"github.com/go-json-experiment/json/jsontext"
)

// Body is content that travels behind a call's parameters or its result, outside their JSON. Their
// type embeds it.
type Body struct {
	Size int64 `json:"-"`
	// Open is called for each try at sending. In a handler it reads from the socket, once.
	Open func() io.Reader `json:"-"`
}

// BodyOf returns a body with this content.
func BodyOf(content []byte) Body {
	return Body{int64(len(content)), func() io.Reader { return bytes.NewBuffer(content) }}
}

// Bytes returns all of the body. What [BodyOf] was given is not copied.
func (b Body) Bytes() ([]byte, error) {
	r := b.Open()
	if held, ok := r.(*bytes.Buffer); ok {
		return held.Bytes(), nil
	}
	content := make([]byte, b.Size)
	_, err := io.ReadFull(r, content)
	return content, err
}

func (b *Body) body() *Body { return b }

// bodyIn returns the body that a value embeds, or else a spare one.
func bodyIn[T any](value *T) *Body {
	if carrier, ok := any(value).(interface{ body() *Body }); ok {
		return carrier.body()
	}
	return new(Body)
}

func (b Body) writeTo(w io.Writer) error {
	if b.Size == 0 {
		return nil
	}
	_, err := io.CopyN(w, b.Open(), b.Size)
	return err
}

// stream is a connection that carries JSON values, each followed by its body.
type stream struct {
	net.Conn
	decoder *jsontext.Decoder
}

func newStream(conn net.Conn) *stream { return &stream{conn, jsontext.NewDecoder(conn)} }

// nextBody returns the body behind the value just read. Read it to its end before the next value.
// The two sides take turns, so nothing else can have been buffered.
func (s *stream) nextBody(size int64) Body {
	r := io.LimitReader(io.MultiReader(bytes.NewReader(bytes.Clone(s.decoder.UnreadBuffer())), s.Conn), size)
	if size > 0 {
		s.decoder.Reset(s.Conn)
	}
	return Body{size, func() io.Reader { return r }}
}
