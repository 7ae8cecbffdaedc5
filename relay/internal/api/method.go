package api

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"runtime/debug"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/protocol"
)

// Access is the session that a method needs.
type Access int

// A call without a session is refused as unauthorized, and one with a session
// of the other mode as forbidden.
const (
	DeviceSession Access = iota
	AccountSession
	AnySession
	Public
)

// Call is one request.
type Call struct {
	// Session is the caller's. It is zero in a public method called without one.
	Session
	// Params is the whole parameter object, unknown fields included.
	Params protocol.Doc
	// Query is set for an HTTP GET.
	Query url.Values
	// Origin is the relay's origin that the request was made to.
	Origin string

	ctx     context.Context
	started *session // by SignIn
	server  *Server
	conn    *conn  // nil over HTTP
	address string // what anonymous requests are counted by
	bound   bool   // this call signed its connection in
}

type method struct {
	protocol.Method
	access Access
	query  []queryField
	call   func(context.Context, *Call) ([]byte, error)
}

type route struct{ verb, path string }

// Handle registers a method for both transports, or for WebSocket alone if it
// has no verb.
//
// The parameters are read into a P by [protocol.Decode], or by P's own
// UnmarshalJSON if it has one. A GET's query is converted by the types of P's
// fields. An R of [protocol.None] means that there is no result. A
// [*protocol.Error] from fn is the answer; any other error is logged, and
// answered as internal_error.
func Handle[P, R any](s *Server, m protocol.Method, access Access, fn func(context.Context, *Call, P) (R, error)) {
	noResult := reflect.TypeFor[R]() == reflect.TypeFor[protocol.None]()
	entry := &method{Method: m, access: access, call: func(ctx context.Context, call *Call) ([]byte, error) {
		params, err := DecodeParams[P](call.Params)
		if err != nil {
			return nil, err
		}
		result, err := fn(ctx, call, params)
		if err != nil || noResult {
			return nil, err
		}
		if doc, ok := any(&result).(*protocol.Doc); ok && *doc != nil { // which needs no checking
			return *doc, nil
		}
		return json.Marshal(result)
	}}
	if m.Verb == "GET" {
		entry.query = queryFields(reflect.TypeFor[P]())
	}
	key := route{m.Verb, protocol.MethodURL(protocol.BasePath, m.Name)}
	if s.byRoute[key] != nil {
		panic("api: " + m.Name + " is registered twice")
	}
	s.byRoute[key] = entry
	s.byName[m.Name] = append(s.byName[m.Name], entry)
}

// DecodeParams reads a parameter object as [Handle] does.
func DecodeParams[P any](doc protocol.Doc) (params P, err error) {
	if !doc.IsObject() {
		return params, protocol.Errorf(protocol.BadRequest, "the parameters must be an object")
	}
	if own, ok := any(&params).(json.Unmarshaler); ok {
		err = own.UnmarshalJSON(doc)
	} else {
		err = protocol.Decode(doc, &params)
	}
	return params, err
}

// Forms says how to tell apart, on WebSocket, methods that share a name and
// differ in their HTTP verb.
func (s *Server) Forms(name string, choose func(params protocol.Doc) protocol.Method) {
	s.forms[name] = choose
}

func (s *Server) lookup(name string, params protocol.Doc) *method {
	for _, m := range s.byName[name] {
		if choose := s.forms[name]; choose == nil || choose(params) == m.Method {
			return m
		}
	}
	return nil
}

// admit checks the caller's rate and session, before any parameter is read.
func (s *Server) admit(m *method, call *Call, sess *session) error {
	if !sess.valid(s.cfg.Now()) {
		if err := s.anonymous.Take(call.address); err != nil || m.access == Public {
			return err
		}
		return protocol.Errorf(protocol.Unauthorized, "there is no session, or it has ended")
	}
	call.Session = sess.Session
	if err := s.signedIn.Take(string(sess.Account)); err != nil {
		return err
	}
	switch {
	case m.access == DeviceSession && sess.Mode != protocol.DeviceMode:
		return protocol.Errorf(protocol.Forbidden, "%s needs a device session", m.Name)
	case m.access == AccountSession && sess.Mode != protocol.AccountMode:
		return protocol.Errorf(protocol.Forbidden, "%s needs an account session", m.Name)
	}
	return nil
}

// invoke keeps a method's panic from taking other clients' requests with it.
func (m *method) invoke(ctx context.Context, call *Call) (result []byte, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	call.ctx = ctx
	return m.call(ctx, call)
}

var errNoMethod = protocol.Errorf(protocol.MethodNotFound, "this relay has no such method")
