package contacts

import (
	"errors"
	"slices"

	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Why says why a person cannot be reached, and what would work. At is the HOST:PORT that failed, if one did.
type Why struct{ Cause, At, Hint string }

// Of returns the whole sentence about a person.
func (w Why) Of(name string) string {
	if w.At != "" {
		return name + " cannot be reached at " + w.At + ": " + w.Cause
	}
	return name + " cannot be reached: " + w.Cause
}

// Why explains a failure to reach a person by where they and the user live.
func (rs *Resolver) Why(tx *profile.Tx, account protocol.AccountID) Why {
	s := situation{asked: Get(tx, account).Relation == Asked, torAlone: rs.self.Dialer.Way.TorAlone(), own: reach.Of(rs.self.State().Home.Endpoints())}
	if hint, _ := Mailbox(tx, account); hint != nil {
		s.theirs = hint.Endpoints()
	}
	if missing, ok := errors.AsType[*fault.Error](rs.self.Dialer.Way.NoOnions()); ok {
		s.installTor = missing.Hint
	}
	return s.why()
}

type situation struct {
	theirs []string
	own    reach.Choice
	// asked says that all they have had from us is a request, if that.
	asked, torAlone bool
	// installTor is empty if Tor can be used.
	installTor string
}

func (s situation) why() Why {
	const later = "what you write goes out when it is back"
	widest, far := addrguard.Widest(s.theirs), s.own == reach.Public || s.own == reach.Onion
	var at string
	if i := slices.IndexFunc(s.theirs, func(e string) bool { return addrguard.ClassifyEndpoint(e) == widest }); i >= 0 && widest != addrguard.Onion {
		at = session.Address(s.theirs[i])
	}
	widen := "from another network, one of you must widen the reach (/reach, or `godwit reach public`) and send the other a new invite"
	if far {
		widen = "from another network, send them your own invite, or have them widen their reach (/reach, or `godwit reach public`)"
	}
	switch {
	case widest == addrguard.Unusable:
		return Why{Cause: "no address is known for them", Hint: "ask them for an invite"}
	case widest == addrguard.Onion && s.installTor != "" && (s.asked || !far):
		return Why{Cause: "from outside their network that needs Tor, which is not installed", Hint: s.installTor}
	case widest == addrguard.Onion:
		return Why{Cause: "their onion address does not answer; their Godwit may be off", Hint: later}
	case widest == addrguard.Public && addrguard.Onion.Any(s.theirs) && s.installTor != "":
		return Why{"their relay does not answer", at, "if it is running, Tor may get through; " + s.installTor}
	case widest == addrguard.Public && s.asked:
		return Why{"their relay does not answer", at, later + "; if it is running, send them your own invite"}
	case widest == addrguard.Public:
		return Why{"their relay does not answer", at, later}
	case far && !s.asked:
		return Why{Cause: "it is their Godwit that connects to yours, and it has not", Hint: later + "; if your address has changed, send them a new invite"}
	case widest == addrguard.LAN && s.torAlone:
		return Why{Cause: "they have only an address on a local network, which Tor cannot reach", Hint: "send them your own invite"}
	case widest == addrguard.LAN:
		return Why{"their Godwit is off, or on another network", at, widen}
	case s.asked:
		return Why{Cause: "their Godwit is off, or their link works only on their own computer", Hint: widen}
	}
	return Why{Cause: "their Godwit is off, or cannot connect to yours", Hint: widen}
}
