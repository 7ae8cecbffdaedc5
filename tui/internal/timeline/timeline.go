// Package timeline shows one chat's messages.
//
// It holds a bounded stretch of the chat and lays out only what is in view. The
// view is tied to a message, not to a line, so that arrivals, older pages and a
// new width leave it where it is. It does no I/O: [Timeline.Wants] asks its
// owner for pages. Bubbles' viewport is not used: it scrolls by the line through
// text that is laid out whole, and its view alone takes 240 µs, three times a frame.
package timeline

import (
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
)

const (
	// PageSize is how many messages are asked for at a time.
	PageSize = 100
	maxHeld  = 6 * PageSize
	margin   = 20 // messages left beyond the view when the next page is asked for
)

// Timeline is a chat's pane. The zero value is waiting for its first page.
type Timeline struct {
	entries      []*entry // by Order
	older, newer bool     // whether the chat goes on beyond entries
	loaded       bool
	loading      bool
	held         []client.Change // what happened while a page was being read

	top      position // the first row in view; zero while following the newest
	selected string
	target   string
	wentUp   bool

	firstNew string // the message under the "new" line
	newCount int
	unseen   bool // the reader has not caught up since the line was drawn

	longestName int // in cells, of all senders so far
	view        view
}

type entry struct {
	client.Message
	pictures map[int][]string // by the index of the file
	body     []string         // laid out for view.Look, or nil
}

// position is a row of a message's block.
type position struct {
	id  string
	row int
}

// Page is a stretch of a chat, with whether there is more on each side.
type Page struct {
	Messages     []client.Message
	Older, Newer bool
}

// At returns a timeline that opens on a message, selected. Its first page must be
// the one around [Timeline.Target].
func At(id string) *Timeline { return &Timeline{target: id} }

// Target returns the message given to [At], until it has been shown.
func (t *Timeline) Target() string { return t.target }

// Wants returns the page that should be read next, if any. Each is answered with
// [Timeline.Add]. One with neither Before nor After replaces all that is held.
func (t *Timeline) Wants() (client.Page, bool) {
	want := client.Page{Limit: PageSize}
	switch {
	case t.loading:
		return want, false
	case !t.loaded, t.newer && t.Following(), len(t.entries) == 0 && (t.older || t.newer):
	case t.older && t.view.first < margin:
		want.Before = t.entries[0].ID
	case t.newer && t.view.last >= len(t.entries)-margin:
		want.After = t.entries[len(t.entries)-1].ID
	default:
		return want, false
	}
	t.loading = true
	return want, true
}

// Add takes the answer to [Timeline.Wants].
func (t *Timeline) Add(asked client.Page, page Page) {
	switch {
	case asked.Before != "":
		t.older = page.Older
	case asked.After != "":
		t.newer = page.Newer
	default:
		t.entries, t.older, t.newer = nil, page.Older, page.Newer
	}
	for _, m := range page.Messages {
		t.put(m)
		if m.Unread && (!t.loaded || asked.After != "" && t.firstNew == "") {
			t.countNew(m.ID)
		}
	}
	if !t.loaded && t.newer && len(t.entries) > 0 {
		t.top = position{id: t.entries[max(t.index(t.firstNew), 0)].ID}
	}
	if t.index(t.target) >= 0 {
		t.top, t.selected = position{id: t.target}, t.target
	}
	held := t.held
	t.loaded, t.loading, t.held, t.view.fresh = true, false, nil, false
	for _, change := range held {
		t.Apply(change, !t.unseen)
	}
	t.trim()
}

// Loaded reports whether the first page has arrived.
func (t *Timeline) Loaded() bool { return t.loaded }

// Apply takes a change to the chat's messages. watched says whether the
// reader is looking at this pane.
func (t *Timeline) Apply(change client.Change, watched bool) {
	if t.loading || !t.loaded {
		t.held = append(t.held, change)
		return
	}
	t.view.fresh = false
	if change.Merged { // so both ends are read again, and all of it once the view follows the newest
		t.older, t.newer = true, true
		return
	}
	t.requote(change)
	m, i := change.Message, t.index(change.MessageID)
	if m == nil {
		t.forget(i)
		return
	}
	if i < 0 && m.Unread && change.Type == client.MessageAdded && (t.unseen || !watched || !t.Following()) {
		t.countNew(m.ID)
	}
	if n := len(t.entries); n > 0 && (t.older && m.Order < t.entries[0].Order || t.newer && m.Order > t.entries[n-1].Order) {
		t.forget(i)
		return
	}
	t.put(*m)
	t.trim()
}

func (t *Timeline) countNew(id string) {
	if !t.unseen {
		t.firstNew, t.newCount, t.unseen = id, 0, true
	}
	t.newCount++
}

func (t *Timeline) index(id string) int {
	for i, e := range slices.Backward(t.entries) {
		if e.ID == id {
			return i
		}
	}
	return -1
}

// put adds a message, or replaces it and keeps its pictures.
func (t *Timeline) put(m client.Message) {
	e := &entry{Message: m}
	t.fitName(e)
	if i := t.index(m.ID); i >= 0 {
		e.pictures = t.entries[i].pictures
		t.entries = slices.Delete(t.entries, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(t.entries, m.Order, func(e *entry, order string) int { return strings.Compare(e.Order, order) })
	t.entries = slices.Insert(t.entries, i, e)
}

// forget removes an entry for good, and hands what was tied to it to a neighbour.
func (t *Timeline) forget(i int) {
	if i < 0 {
		return
	}
	id, neighbour := t.entries[i].ID, ""
	t.entries = slices.Delete(t.entries, i, i+1)
	if len(t.entries) > 0 {
		neighbour = t.entries[min(i, len(t.entries)-1)].ID
	}
	if t.top.id == id {
		t.top = position{id: neighbour}
	}
	if t.selected == id {
		t.selected = neighbour
	}
}

// trim drops what is furthest from the view once too much is held.
func (t *Timeline) trim() {
	extra := len(t.entries) - maxHeld
	if extra <= 0 {
		return
	}
	at := t.index(t.top.id)
	if t.Following() && t.unseen {
		at = t.index(t.firstNew)
		if at >= 0 {
			t.top = position{id: t.firstNew}
		}
	}
	if at >= 0 && at < len(t.entries)/2 {
		t.entries, t.newer = slices.Delete(t.entries, maxHeld, len(t.entries)), true
	} else {
		t.entries, t.older = slices.Delete(t.entries, 0, extra), true
	}
}

// Seen returns the newest unread message whose end is in view, once, or "". Call
// it only while the reader is looking.
func (t *Timeline) Seen() (id string) {
	if !t.view.fresh {
		return ""
	}
	for _, e := range t.entries[:t.view.whole] {
		if e.Unread {
			id, e.Unread = e.ID, false
		}
	}
	if t.Following() {
		t.unseen = false
	}
	return id
}

// PastStart reports, once for each time, that the reader has gone up to the
// oldest message that is stored.
func (t *Timeline) PastStart() bool {
	past := t.wentUp && t.loaded && !t.loading && !t.older && t.view.first < margin
	t.wentUp = t.wentUp && !past
	return past
}

// Extend says that older messages have been stored since the start was read.
func (t *Timeline) Extend() { t.older, t.view.fresh = true, false }

// Empty reports whether there is no message to show.
func (t *Timeline) Empty() bool { return len(t.entries) == 0 }

// IDs returns those of the messages that are held.
func (t *Timeline) IDs() (ids []string) {
	for _, e := range t.entries {
		ids = append(ids, e.ID)
	}
	return ids
}

// SetAbilities replaces what can be done with the messages of these IDs.
func (t *Timeline) SetAbilities(byID map[string]client.Abilities) {
	for _, e := range t.entries {
		if can, ok := byID[e.ID]; ok {
			e.Can = can
		}
	}
}
