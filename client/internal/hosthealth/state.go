// Package hosthealth tells the user of a group or channel whose host is retiring or has gone silent.
package hosthealth

import (
	"time"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

const (
	// silentAfter is how long a host may fail to answer before its chats say so.
	silentAfter = 24 * time.Hour
	// missPrecision keeps each failed try from costing a write.
	missPrecision = 10 * time.Minute
)

// troubled holds only the relays of which there is something to remember.
const troubled = profile.Cell[map[protocol.RelayID]state]("host_health")

type state struct {
	// RetiringAt is the time in the host's signed notice, and Told the chats that have a line about it.
	RetiringAt int64    `json:",omitzero"`
	Told       []string `json:",omitempty"`
	Silence    silence  `json:",omitzero"`
}

// silence is a run of tries that got no answer. Only time between two of them counts, so a host is
// never blamed on the first try after the computer was off, nor for time in which it was seen offline.
type silence struct {
	Since time.Time
	// Last is the latest try that counts. It is zero if the computer has been offline since.
	Last    time.Time `json:",omitzero"`
	Seconds int64     `json:",omitzero"`
}

func (s silence) long() bool { return time.Duration(s.Seconds)*time.Second >= silentAfter }

// missed adds a try that failed while this computer was online.
func (s silence) missed(now time.Time) silence {
	if s.Since.IsZero() {
		return silence{Since: now, Last: now}
	}
	next := silence{s.Since, now, s.Seconds}
	if s.Last.IsZero() || now.Before(s.Last) {
		return next
	}
	next.Seconds += int64(now.Sub(s.Last) / time.Second)
	if now.Sub(s.Last) < missPrecision && next.long() == s.long() {
		return s
	}
	return next
}

// offline adds a try that says nothing of the host.
func (s silence) offline() silence { return silence{Since: s.Since, Seconds: s.Seconds} }

// Chat is a group or channel that is open, and so needs its host.
type Chat struct {
	Kind history.Kind
	Host protocol.RelayID
	// Owner and Admin give the user's role. Only a group has administrators.
	Owner, Admin bool
}

func (c Chat) noun() string {
	if c.Kind == history.Channel {
		return "channel"
	}
	return "group"
}

func (c Chat) howToMove() string {
	return "move it with /rehost, or `godwit " + c.noun() + " move CHAT`"
}

func (c Chat) retiringNote() string {
	if c.Owner {
		return "this " + c.noun() + "'s host is closing down: " + c.howToMove()
	}
	return "this " + c.noun() + "'s host is closing down: its owner should move it to another relay"
}

func (c Chat) silentNote(since time.Time) string {
	mend := "its owner can move it to another relay"
	switch {
	case c.Owner:
		mend = "you can " + c.howToMove()
	case c.Admin:
		mend += ", or you can take it over with /rehost if the owner is gone too"
	case c.Kind == history.Group:
		mend += ", or an administrator can take it over"
	}
	return "this " + c.noun() + "'s host has not answered since " + since.Local().Format("2006-01-02 15:04") + "; " + mend
}
