package session

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/internal/syserr"
	"github.com/godwit-im/godwit/protocol"
)

// InvalidAnswer returns the error for an answer to method that failed a check, or nil if cause is nil.
func InvalidAnswer(method protocol.Method, cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(fault.BadRelay, "the relay's answer to %s is not valid: %s", method.Name, Explain(cause)).
		Try("tell the relay's operator, or move to another relay")
}

func wrongRelay() error {
	return fault.New(fault.BadRelay, "the server at that address is not the relay that the link names").
		Try("ask for a new link; the relay may have moved or been set up anew")
}

// Address returns the HOST:PORT of an endpoint, to show to a person.
func Address(endpoint string) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return endpoint
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))
}

// ErrNotRunning is in the failure of a connection that the machine at the relay's address refused.
var ErrNotRunning = errors.New("no relay is running")

const checkNetwork = "check the network, and that the relay is running"

// unreachable puts a transport's failure at an endpoint into words.
func unreachable(endpoint string, err error) error {
	if fault.CodeOf(err) != "" {
		return err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return wrongRelay()
	}
	at := Address(endpoint)
	why := "the connection to the relay at " + at + " was lost"
	_, isDNS := errors.AsType[*net.DNSError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isDNS:
		why = "the name of the relay at " + at + " was not found"
	case isNetwork && network.Timeout():
		why = "the relay does not answer at " + at
	case syserr.Refused(err):
		return fault.New(fault.Unreachable, "%w at %s", ErrNotRunning, at).Try(checkNetwork)
	case isOp && op.Op == "dial":
		why = "the relay cannot be reached at " + at + ": " + op.Err.Error()
	case !isOp && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, errClosed):
		why = "the relay cannot be reached at " + at + ": " + err.Error()
	}
	return fault.New(fault.Unreachable, "%s", why).Try(checkNetwork)
}

var reasons = map[protocol.Reason]struct{ message, hint string }{
	protocol.ReasonNeedsLink: {"this relay takes new accounts only with a link from its operator", "ask its operator for a relay link"},
	protocol.ReasonBadToken:  {"this link no longer admits an account: it is used up, revoked or expired", "ask for a new link"},
	protocol.ReasonClosed:    {"this relay is closed to new accounts", "choose another relay"},
	protocol.ReasonFull:      {"this relay is full", "choose another relay"},
	protocol.ReasonRetiring:  {"this relay is closing down and takes no new accounts, groups or channels", "choose another relay"},
}

// Fault returns err as a [*fault.Error] if it is a relay's refusal, and otherwise as it is.
func Fault(err error) error {
	refusal, ok := errors.AsType[*protocol.Error](err)
	if !ok || fault.CodeOf(err) != "" {
		return err
	}
	if known, ok := reasons[refusal.Data.Reason]; ok {
		return fault.New(fault.Refused, "%s", known.message).Try(known.hint).From(err)
	}
	switch {
	case refusal.Code == protocol.ClockSkew:
		return fault.New(fault.WrongClock, "this computer's clock disagrees with the relay's").Try(clockHint).From(err)
	case refusal.Code.Temporary():
		return fault.New(fault.Unreachable, "the relay cannot do that now: %s", Explain(err)).Try("try again later").From(err)
	}
	return fault.New(fault.Refused, "the relay refused: %s", Explain(err)).From(err)
}

// detach is [Fault] without the refusal in the chain.
func detach(err error) error {
	if protocol.CodeOf(err) == protocol.DeviceUnknown {
		return fault.New(fault.Refused, "the relay does not know this device as one of the account's").
			Try("if the account was recovered elsewhere, use it there")
	}
	if e, ok := errors.AsType[*fault.Error](Fault(err)); ok {
		return &waitError{fault.New(e.Code, "%s", e.Message).Try(e.Hint), protocol.RetryAfter(err)}
	}
	return err
}

// waitError keeps the wait that a detached refusal asked for.
type waitError struct {
	error
	wait time.Duration
}

func (e *waitError) Unwrap() error { return e.error }

// Explain returns a short text for any error, fit for a status line.
func Explain(err error) string {
	text := err.Error()
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && fault.CodeOf(err) == "" {
		text = refusal.Message
		if protocol.Blank(text) {
			text = string(refusal.Code)
		}
	}
	if runes := []rune(text); len(runes) > 300 {
		return string(runes[:300]) + "…"
	}
	return text
}

// Lasting reports whether err is a refusal that trying again will not change.
func Lasting(err error) bool {
	code := protocol.CodeOf(err)
	return code != "" && !code.Temporary() && !code.Routing() && code != protocol.Unauthorized &&
		code != protocol.ClockSkew && code != protocol.InvalidState
}
