package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/libp2p/go-yamux/v5"

	"github.com/godwit-im/godwit/protocol"
)

const rpcProtocol = "/meshline/relay/1.0.0"

// requestID serves every request, as each has a stream of its own.
var requestID = protocol.RequestID(1)

func (n *node) Call(ctx context.Context, relayID string, req Request) (jsontext.Value, error) {
	var res protocol.Response
	err := n.send(ctx, relayID, req, requestID, func(s stream) error {
		frame, err := protocol.ReadFrame(s)
		if err != nil {
			return err
		}
		res, err = protocol.ParseResponse(frame)
		if err != nil {
			return err
		}
		// A relay that could not read the request refuses it without an ID.
		if !res.ID.Equal(requestID) && (res.Err == nil || string(res.ID) != "null") {
			return errors.New("the answer is not to this request")
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case res.Err != nil:
		return nil, res.Err
	}
	return jsontext.Value(res.Result), nil
}

func (n *node) Notify(ctx context.Context, relayID string, req Request) error {
	return n.send(ctx, relayID, req, nil, func(s stream) error {
		if err := s.closeWrite(); err != nil {
			return err
		}
		// The receiver closes the stream once it has handled the notification.
		if _, err := io.ReadFull(s, make([]byte, 1)); !errors.Is(err, io.EOF) {
			return errors.Join(err, errors.New("the stream was not closed in order"))
		}
		return nil
	})
}

// send writes one request on a new stream and runs await on it. Its error says how far it came.
func (n *node) send(ctx context.Context, relayID string, req Request, id protocol.Doc, await func(stream) error) error {
	frame := protocol.Request{ID: id, Method: req.Method, Params: protocol.Doc(req.Params)}.Frame()
	if len(frame) > protocol.MaxFrameSize {
		// The other relay would reset the stream, which looks like a fault worth retrying.
		return fmt.Errorf("%w: %w", ErrNotSent, protocol.Errorf(protocol.RequestTooLarge, "the request does not fit a frame"))
	}
	outcome := ErrNotSent
	err := n.dialer.withStream(ctx, relayID, opening{rpcProtocol, req.Repeatable}, func(s stream) error {
		if req.BeforeWrite != nil {
			if err := req.BeforeWrite(); err != nil {
				return err
			}
		}
		outcome = ErrOutcomeUnknown
		if err := writeFrame(s, frame); err != nil {
			return err
		}
		return await(s)
	})
	switch {
	case err == nil:
		return nil
	case protocol.CodeOf(err) != "":
		// It is our own verdict on a descriptor or a frame, and must not pass for the relay's answer.
		return fmt.Errorf("%w: %s", outcome, err.Error())
	}
	return fmt.Errorf("%w: %w", outcome, err)
}

// serveRPC answers the one request on a stream. An error is a fault of framing, which gets no answer.
func (n *node) serveRPC(from Caller, s *yamux.Stream) error {
	frame, err := protocol.ReadFrame(s)
	if err != nil {
		return err
	}
	if !utf8.Valid(frame) {
		return errors.New("the frame is not UTF-8")
	}
	req, refusal := protocol.ParseRequest(frame)
	if refusal != nil {
		return writeFrame(s, refusal)
	}
	ctx, cancel := context.WithTimeout(n.life.ctx, callTimeout)
	defer cancel()
	if req.ID == nil {
		if req.Params.IsObject() {
			n.Host.Notified(ctx, from, req.Method, jsontext.Value(req.Params))
		}
		return nil
	}
	return writeFrame(s, n.answer(ctx, from, req))
}

func (n *node) answer(ctx context.Context, from Caller, req protocol.Request) []byte {
	if !req.Params.IsObject() {
		return protocol.ErrorFrame(req.ID, protocol.Errorf(protocol.BadRequest, "params must be an object"))
	}
	result, err := n.Host.Serve(ctx, from, req.Method, jsontext.Value(req.Params))
	if err == nil {
		if frame := protocol.ResultFrame(req.ID, result); len(frame) <= protocol.MaxFrameSize {
			return frame
		}
		err = protocol.ErrFrameTooLarge
	}
	refusal, ok := errors.AsType[*protocol.Error](err)
	if !ok {
		if n.life.ctx.Err() == nil {
			n.Logger.Error("a relay's call failed", "relay", from.ID, "error", err)
		}
		refusal = protocol.Errorf(protocol.InternalError, "internal error")
	}
	return protocol.ErrorFrame(req.ID, refusal)
}
