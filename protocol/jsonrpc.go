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
	id := doc.Get("id")
	if id != nil && !validRPCID(id) {
		return Request{}, errorFrame(null, rpcError{Code: rpcInvalidRequest, Message: "id must be a short string or a safe integer"})
	}
	req = Request{ID: id, Params: doc.Get("params")}
	if req.Params == nil {
		req.Params = Doc("{}")
	}
	if string(doc.Get("jsonrpc")) != `"2.0"` || Decode(doc.Get("method"), &req.Method) != nil {
		return Request{}, InvalidRequestFrame(id, "not a JSON-RPC 2.0 request")
	}
	return req, nil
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
	frame := Doc(`{"jsonrpc":"2.0"`).appendMember("method", MustEncode(r.Method))
	if r.ID != nil {
		frame = frame.appendMember("id", r.ID)
	}
	if r.Params != nil {
		frame = frame.appendMember("params", r.Params)
	}
	return append(frame, '}')
}

// RequestID returns n as the ID of a [Request].
func RequestID(n int64) Doc { return strconv.AppendInt(nil, n, 10) }

// ResultFrame returns a successful response. A nil result stands for a method that has none.
func ResultFrame(id Doc, result []byte) []byte {
	if result == nil {
		result = null
	}
	return append(Doc(`{"jsonrpc":"2.0"`).appendMember("id", id).appendMember("result", result), '}')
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
	var res Response
	var version, method, params, refusal Doc
	for name, value := range doc.Members() {
		switch name {
		case "jsonrpc":
			version = value
		case "id":
			res.ID = value
		case "method":
			method = value
		case "params":
			params = value
		case "result":
			res.Result = value
		case "error":
			refusal = value
		}
	}
	switch {
	case string(version) != `"2.0"`:
	case res.ID == nil:
		if res.Notification.Params = params; params == nil {
			res.Notification.Params = Doc("{}")
		}
		return res, Decode(method, &res.Notification.Method)
	case res.Result != nil && refusal == nil:
		return res, nil
	case res.Result == nil && refusal != nil:
		var e rpcError
		err := Decode(refusal, &e)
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
