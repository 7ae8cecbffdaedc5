package protocol

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxFrameSize is the largest WebSocket message, HTTP body or relay-to-relay frame.
const MaxFrameSize = 1 << 20

const (
	rpcParseError     = -32700
	rpcInvalidRequest = -32600
	maxRPCIDSize      = 128
)

var null = Doc("null")

// Request is a JSON-RPC request, or a notification if its ID is nil.
type Request struct {
	ID     Doc
	Method string
	// Params is "{}" when omitted. It is not known to be an object until it is decoded.
	Params Doc
}

// ParseRequest reads one frame. If it is no valid request or notification, refusal is the
// whole error response to send.
func ParseRequest(frame []byte) (req Request, refusal []byte) {
	doc, err := Canonical(frame)
	if err != nil {
		return Request{}, refuseFrame(frame, err)
	}
	parts := splitFrame(doc)
	if parts.id != nil && !validRPCID(parts.id) {
		return Request{}, errorFrame(null, rpcError{Code: rpcInvalidRequest, Message: "id must be a short string or a safe integer"})
	}
	method, err := jsontext.AppendUnquote(nil, parts.method)
	if string(parts.version) != `"2.0"` || err != nil {
		return Request{}, InvalidRequestFrame(parts.id, "not a JSON-RPC 2.0 request")
	}
	return Request{parts.id, string(method), parts.params}, nil
}

// frameParts holds a frame's members. One that is absent is nil, but for params, which is then "{}".
type frameParts struct{ version, id, method, params, result, refusal Doc }

func splitFrame(frame Doc) frameParts {
	parts := frameParts{params: Doc("{}")}
	for m := frame.next(entry{}); m.whole != nil; m = frame.next(m) {
		switch string(m.name) {
		case "jsonrpc":
			parts.version = m.value
		case "id":
			parts.id = m.value
		case "method":
			parts.method = m.value
		case "params":
			parts.params = m.value
		case "result":
			parts.result = m.value
		case "error":
			parts.refusal = m.value
		}
	}
	return parts
}

// refuseFrame answers a frame that breaks the JSON rules. If it is JSON all the same, with a
// fraction in it for instance, the answer goes to its ID and blames the part at fault.
func refuseFrame(frame []byte, cause error) []byte {
	message := cause.Error()
	loose := jsontext.Value(frame).Clone()
	if !loose.IsValid() || loose.Compact() != nil {
		return errorFrame(null, rpcError{Code: rpcParseError, Message: message})
	}
	id, err := Canonical(Doc(loose).Get("id"))
	if err != nil || !validRPCID(id) {
		return InvalidRequestFrame(nil, message)
	}
	if _, err := Canonical(Doc(loose).Without("params")); err != nil {
		return InvalidRequestFrame(id, message)
	}
	return errorFrame(id, rpcError{Code: codes[BadRequest].rpc, Message: message})
}

func validRPCID(id Doc) bool {
	if text, err := jsontext.AppendUnquote(nil, id); err == nil {
		return len(text) <= maxRPCIDSize
	}
	_, err := ParseInteger(string(id))
	return err == nil
}

// Frame returns the request as it is sent.
func (r Request) Frame() []byte {
	frame := beginFrame(r.ID, len(r.Method)+len(r.Params)).appendText("method", r.Method)
	if r.Params != nil {
		frame = frame.appendMember("params", r.Params)
	}
	return append(frame, '}')
}

// beginFrame starts a frame with room for size bytes of values. It is in canonical order, which spares
// its reader the sorting.
func beginFrame(id Doc, size int) Doc {
	frame := append(make(Doc, 0, len(id)+size+64), '{')
	if id != nil {
		frame = frame.appendMember("id", id)
	}
	return frame.appendText("jsonrpc", "2.0")
}

// RequestID returns n as the ID of a [Request].
func RequestID(n int64) Doc { return strconv.AppendInt(nil, n, 10) }

// ResultFrame returns a successful response. A nil result stands for a method that has none.
func ResultFrame(id Doc, result []byte) []byte {
	if result == nil {
		result = null
	}
	return append(beginFrame(id, len(result)).appendMember("result", result), '}')
}

// ErrorFrame returns the response that refuses a request.
func ErrorFrame(id Doc, e *Error) []byte {
	code := e.Code
	if !code.Known() {
		code = InternalError
	}
	return errorFrame(id, rpcError{codes[code].rpc, e.Message, e.Data})
}

// InvalidRequestFrame returns JSON-RPC's Invalid Request response; id may be nil.
func InvalidRequestFrame(id Doc, message string) []byte {
	if id == nil {
		id = null
	}
	return errorFrame(id, rpcError{Code: rpcInvalidRequest, Message: message})
}

type rpcError struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

func errorFrame(id Doc, e rpcError) []byte {
	e.Message = strings.ToValidUTF8(e.Message, "?")
	return append(Doc(`{"jsonrpc":"2.0"`).appendMember("id", id).appendMember("error", MustEncode(e)), '}')
}

// Response is a frame that a caller receives: a result, a refusal or a notification.
type Response struct {
	ID     Doc
	Result Doc    // "null" for a method that has none
	Err    *Error // a code that the specification does not define arrives as bad_gateway
	// Notification has a Method if the frame is one.
	Notification Request
}

// ParseResponse reads one frame.
func ParseResponse(frame []byte) (Response, error) {
	doc, err := Canonical(frame)
	if err != nil {
		return Response{}, err
	}
	parts := splitFrame(doc)
	res := Response{ID: parts.id, Result: parts.result}
	switch {
	case string(parts.version) != `"2.0"`:
	case res.ID == nil:
		res.Notification.Params = parts.params
		return res, Decode(parts.method, &res.Notification.Method)
	case res.Result != nil && parts.refusal == nil:
		return res, nil
	case res.Result == nil && parts.refusal != nil:
		var e rpcError
		err := Decode(parts.refusal, &e)
		res.Err = &Error{codeOfRPC(e.Code), e.Message, e.Data}
		if codes[res.Err.Code].rpc != e.Code {
			res.Err.Data = ErrorData{Reason: ReasonUnknownCode}
		}
		return res, err
	}
	return Response{}, Errorf(BadRequest, "not a JSON-RPC 2.0 response")
}

func codeOfRPC(number int) Code {
	for code, numbers := range codes {
		if numbers.rpc == number {
			return code
		}
	}
	return BadGateway
}
