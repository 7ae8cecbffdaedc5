package grouphost

import (
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// reach is how much of a list a caller sees. Each includes the ones before it.
type reach int

const (
	reachOwn      reach = iota
	reachOrdinary       // its own entries, and ordinary members'
	reachAll
)

// listing describes one caller's traversal of one of a group's lists.
type listing[T any] struct {
	table   relaystore.Table[T]
	caller  protocol.AccountID
	reach   reach
	visible func(reach, T) (bool, error)
}

// cursorPrefix binds a cursor to its list, its group and what its traversal sees.
func (l listing[T]) cursorPrefix(id group.ID, r reach) string {
	who := l.caller
	if r == reachAll {
		who = ""
	}
	return fmt.Sprintf("%s %d %s %s/", string(l.table), r, who, id)
}

// resume reads a cursor. A traversal keeps the reach that it began with, while the caller still has it.
func (l listing[T]) resume(p group.ListParams) (r reach, after string, err error) {
	if p.Cursor == "" {
		return l.reach, "", nil
	}
	text, _ := protocol.ParseBytes(string(p.Cursor))
	for r = reachOwn; r <= reachAll; r++ {
		last, matches := strings.CutPrefix(string(text), l.cursorPrefix(p.Group, r))
		switch {
		case !matches || last == "" || len(last) > 64:
		case r > l.reach:
			return 0, "", group.Denied("the caller no longer sees all that this cursor lists")
		default:
			return r, key(p.Group, last), nil
		}
	}
	return 0, "", protocol.Errorf(protocol.BadRequest, "the cursor is not one of this list")
}

// page returns the next visible entries, and a cursor if more follow.
func (l listing[T]) page(v view, p group.ListParams) (items []T, next group.Cursor, err error) {
	keys := under(v.id)
	r, after, err := l.resume(p)
	if err != nil {
		return nil, "", err
	}
	keys.After = after
	records, err := v.r.Scan(string(l.table), keys) // a list has a quota
	if err != nil {
		return nil, "", err
	}
	size := 0
	for _, record := range records {
		item, err := l.table.Decode(record)
		if err != nil {
			return nil, "", err
		}
		if ok, err := l.visible(r, item); err != nil {
			return nil, "", err
		} else if !ok {
			continue
		}
		size += len(record.Value) + 64
		if len(items) == pageLimit(p.Limit, maxPageItems) || size > pageBytes {
			return items, group.Cursor(protocol.Bytes(l.cursorPrefix(v.id, r) + after).String()), nil
		}
		items, after = append(items, item), strings.TrimPrefix(record.Key, keys.Prefix)
	}
	return items, "", nil
}
