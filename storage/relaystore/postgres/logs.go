package postgres

import (
	"cmp"
	"math"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// readPage is how many entries one statement looks at when a read is limited by size.
const readPage = 256

func (t *tx) Head(log relaystore.Log) (int64, error) {
	if head, found := t.written.heads[log]; found {
		return head, nil
	}
	c := t.shared
	if _, found := c.known.heads[log]; !found {
		c.wanted.heads = append(c.wanted.heads, log)
		if err := t.await(); err != nil {
			return 0, err
		}
	}
	return c.known.heads[log], nil
}

func (t *tx) setHead(log relaystore.Log, head int64) {
	t.wrote = true
	t.written.setHead(log, head)
	t.unsent.setHead(log, head)
}

func (t *tx) Advance(log relaystore.Log, head int64) error {
	if err := checkKeys(log.Kind, log.ID); err != nil || head < 0 {
		return err
	}
	current, err := t.Head(log)
	if err == nil && head > current {
		t.setHead(log, head)
	}
	return err
}

// exposeEntries comes before each query of the entries.
func (t *tx) exposeEntries() {
	if len(t.unsent.entries) > 0 {
		t.expose()
	}
}

func (t *tx) Entry(log relaystore.Log, seq int64) (e relaystore.Entry, err error) {
	t.exposeEntries()
	err = t.one("SELECT seq, class, expires, value FROM godwit_entries WHERE kind = $1 AND id = $2 AND seq = $3",
		args(log.Kind, log.ID, seq), &e.Seq, &e.Class, instant{&e.Expires}, &e.Value)
	return e, err
}

func (t *tx) Read(log relaystore.Log, span relaystore.Span) (entries []relaystore.Entry, err error) {
	t.exposeEntries()
	class, order := "$7 = 0", "seq"
	if span.Class != 0 {
		class = "class = $7 AND class <> 0" // spelled out, so that the partial index is used
	}
	if span.Reverse {
		order = "seq DESC"
	}
	// The running total keeps values past the size limit from being fetched at all.
	sql := `SELECT seq, class, expires, value FROM (
			SELECT *, sum(octet_length(value)) OVER (ORDER BY ` + order + `) - octet_length(value) AS before FROM godwit_entries
			WHERE kind = $1 AND id = $2 AND seq >= $3 AND seq < $4 AND ` + class + ` ORDER BY ` + order + ` LIMIT $5
		) page WHERE before < $6 ORDER BY ` + order

	from, before := span.From, cmp.Or(span.Before, math.MaxInt64)
	count, room := cmp.Or(max(span.Limit, 0), math.MaxInt), cmp.Or(max(span.MaxBytes, 0), math.MaxInt)
	for count > 0 && room > 0 {
		page, had := count, len(entries)
		if span.MaxBytes > 0 {
			page = min(page, readPage)
		}
		var e relaystore.Entry
		err := t.query(sql, args(log.Kind, log.ID, from, before, page, room, span.Class), []any{&e.Seq, &e.Class, instant{&e.Expires}, &e.Value},
			func() { entries, count, room = append(entries, e), count-1, room-len(e.Value) })
		if err != nil {
			return nil, err
		}
		if len(entries)-had < page {
			break
		}
		if span.Reverse {
			before = e.Seq
		} else {
			from = e.Seq + 1
		}
	}
	return entries, nil
}

func (t *tx) Expired(kind string, limit int) (found []relaystore.Position, err error) {
	t.exposeEntries()
	var id []byte
	var seq int64
	err = t.query("SELECT id, seq FROM godwit_entries WHERE kind = $1 AND expires <> 0 AND expires <= $2 ORDER BY expires, id, seq LIMIT $3",
		args(kind, t.now, max(limit, 0)), []any{&id, &seq},
		func() {
			found = append(found, relaystore.Position{Log: relaystore.Log{Kind: kind, ID: string(id)}, Seq: seq})
		})
	return found, err
}

func (t *tx) Append(log relaystore.Log, e relaystore.Entry) (int64, error) {
	if err := checkKeys(log.Kind, log.ID); err != nil {
		return 0, err
	}
	head, err := t.Head(log)
	if err != nil {
		return 0, err
	}
	e.Seq, e.Value = head+1, append([]byte{}, e.Value...)
	t.setHead(log, e.Seq)
	t.unsent.entries = append(t.unsent.entries, entryChange{log: log, entry: e})
	return e.Seq, nil
}

func (t *tx) Replace(log relaystore.Log, e relaystore.Entry) error {
	return t.change("UPDATE godwit_entries SET class = $4, expires = $5, value = $6 WHERE kind = $1 AND id = $2 AND seq = $3 RETURNING true",
		args(log.Kind, log.ID, e.Seq, e.Class, e.Expires, e.Value), new(bool))
}

func (t *tx) Remove(log relaystore.Log, seq int64) error {
	t.wrote = true
	t.unsent.entries = append(t.unsent.entries, entryChange{log: log, entry: relaystore.Entry{Seq: seq}, remove: true})
	return t.shared.failure
}
