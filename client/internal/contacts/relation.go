// Package contacts keeps the people whom the user knows: requests, grants, devices and cards.
package contacts

// Relation is where the user stands with another account:
//
//	          they ask              we agree
//	stranger ──────────→ asking ──────────────→ active
//	    │                                         ↑
//	    └──────────────→ asked ───────────────────┘
//	          we ask                they agree
//
// Dismissing, withdrawing and removing all lead back to stranger.
type Relation string

// The relations.
const (
	Stranger Relation = ""
	Asking   Relation = "asking"
	Asked    Relation = "asked"
	Active   Relation = "active"
)

// weConsent returns the relation after the user adds or accepts someone, and whether a consent is
// to be sent. Adding again sends nothing.
func (r Relation) weConsent() (next Relation, send bool) {
	switch r {
	case Stranger:
		return Asked, true
	case Asking:
		return Active, true
	}
	return r, false
}

// theyConsent returns the relation after a valid consent has arrived. It never calls for a reply.
func (r Relation) theyConsent() Relation {
	if r == Asked || r == Active {
		return Active
	}
	return Asking
}

// granted reports whether the other account holds a grant of ours, so that it may write.
func (r Relation) granted() bool { return r == Asked || r == Active }
