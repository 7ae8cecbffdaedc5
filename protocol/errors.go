package protocol

import (
	"errors"
	"fmt"
	"time"
)

// Code is a relay error code. Programs branch on it, never on a message.
type Code string

// The codes of Meshline Protocol 1.0.
const (
	BadRequest             Code = "bad_request"
	MethodNotFound         Code = "method_not_found"
	InternalError          Code = "internal_error"
	Unauthorized           Code = "unauthorized"
	Forbidden              Code = "forbidden"
	InvalidSignature       Code = "invalid_signature"
	DeviceUnknown          Code = "device_unknown"
	ClockSkew              Code = "clock_skew"
	NotFound               Code = "not_found"
	StateConflict          Code = "state_conflict"
	StaleState             Code = "stale_state"
	InvalidState           Code = "invalid_state"
	MessageExpired         Code = "message_expired"
	RequestTooLarge        Code = "request_too_large"
	TargetNotLocal         Code = "target_not_local"
	RouteStale             Code = "route_stale"
	RouteNotFound          Code = "route_not_found"
	BadGateway             Code = "bad_gateway"
	RateLimited            Code = "rate_limited"
	TemporarilyUnavailable Code = "temporarily_unavailable"
)

var codes = map[Code]struct{ rpc, http int }{
	BadRequest:             {-32602, 400},
	MethodNotFound:         {-32601, 400},
	InternalError:          {-32603, 503},
	Unauthorized:           {-32001, 401},
	Forbidden:              {-32003, 403},
	InvalidSignature:       {-32004, 400},
	DeviceUnknown:          {-32005, 400},
	ClockSkew:              {-32006, 400},
	NotFound:               {-32010, 404},
	StateConflict:          {-32011, 409},
	StaleState:             {-32012, 400},
	InvalidState:           {-32013, 400},
	MessageExpired:         {-32014, 400},
	RequestTooLarge:        {-32015, 413},
	TargetNotLocal:         {-32020, 400},
	RouteStale:             {-32021, 400},
	RouteNotFound:          {-32022, 404},
	BadGateway:             {-32023, 503},
	RateLimited:            {-32030, 429},
	TemporarilyUnavailable: {-32031, 503},
}

// Known reports whether the specification defines c.
func (c Code) Known() bool { return codes[c].rpc != 0 }

// HTTPStatus returns the status of an HTTP response that carries c.
func (c Code) HTTPStatus() int { return max(codes[c].http, 400) }

// Temporary reports whether the same request may succeed later.
func (c Code) Temporary() bool { return c.HTTPStatus() == 503 || c == RateLimited }

// Routing reports whether c says that an account's route has changed or is unknown.
func (c Code) Routing() bool { return c == TargetNotLocal || c == RouteStale || c == RouteNotFound }

// Error is a refusal: the specification's RelayError. Its Message may come from another party.
type Error struct {
	Code    Code      `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data,omitzero"`
}

// ErrorData is the machine-readable part of an [Error].
type ErrorData struct {
	// RetryAfter is the least number of seconds to wait after rate_limited.
	RetryAfter *int64 `json:"retry_after,omitzero"`
	// ChannelIDs and GroupIDs name what a subscription could not find.
	ChannelIDs []string `json:"channel_ids,omitzero"`
	GroupIDs   []string `json:"group_ids,omitzero"`
	// Reason tells apart refusals that share a code. Only Godwit relays send it.
	Reason Reason `json:"godwit_reason,omitzero"`
}

// Check implements [Checker].
func (d ErrorData) Check() error {
	return Require(d.RetryAfter == nil || *d.RetryAfter >= 0, "retry_after is negative")
}

// Errorf returns an [*Error].
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message + " (" + string(e.Code) + ")" }

// Because returns a copy of e that carries a reason.
func (e *Error) Because(reason Reason) *Error {
	out := *e
	out.Data.Reason = reason
	return &out
}

// After returns a copy of e that asks for a wait, rounded up to whole seconds.
func (e *Error) After(wait time.Duration) *Error {
	out := *e
	out.Data.RetryAfter = new(int64((max(wait, 0) + time.Second - 1) / time.Second))
	return &out
}

// CodeOf returns the code of the [*Error] in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// ReasonOf returns the reason of the [*Error] in err's chain, or "" if there is none.
func ReasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Data.Reason
	}
	return ""
}

// RetryAfter returns the wait that err asks for, or 0.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok && e.Code == RateLimited && e.Data.RetryAfter != nil {
		const year = 365 * 24 * 60 * 60 // keeps the product from overflowing
		return time.Duration(min(*e.Data.RetryAfter, year)) * time.Second
	}
	return 0
}
