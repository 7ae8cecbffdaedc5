package postgres

import (
	"cmp"
	"math"

	"github.com/godwit-im/godwit/storage/relaystore"
)

// readPage is how many entries one statement looks at when a read is limited by size.
const readPage = 256

func (t *tx) Head(log relaystore.Log) (head int64, err error) {
	err = t.one("SELECT coalesce((SELECT head FROM godwit_heads WHERE kind = $1 AND id = $2), -1)", args(log.Kind, log.ID), &head)
	return head, err
}

func (t *tx) Advance(log relaystore.Log, head int64) error {
	if err := checkKeys(log.Kind, log.ID); err != nil || head < 0 {
		return err
	}
	return t.write(`INSERT INTO godwit_heads AS old VALUES ($1, $2, $3)
		ON CONFLICT (kind, id) DO UPDATE SET head = $3 WHERE old.head < $3`, args(log.Kind, log.ID, head)...)
}

func (t *tx) Entry(log relaystore.Log, seq int64) (e relaystore.Entry, err error) {
	err = t.one("SELECT seq, class, expires, value FROM godwit_entries WHERE kind = $1 AND id = $2 AND seq = $3",
		args(log.Kind, log.ID, seq), &e.Seq, &e.Class, instant{&e.Expires}, &e.Value)
	return e, err
}

func (t *tx) Read(log relaystore.Log, span relaystore.Span) (entries []relaystore.Entry, err error) {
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
	var id []byte
	var seq int64
	err = t.query("SELECT id, seq FROM godwit_entries WHERE kind = $1 AND expires <> 0 AND expires <= $2 ORDER BY expires, id, seq LIMIT $3",
		args(kind, t.now, max(limit, 0)), []any{&id, &seq},
		func() {
			found = append(found, relaystore.Position{Log: relaystore.Log{Kind: kind, ID: string(id)}, Seq: seq})
		})
	return found, err
}

func (t *tx) Append(log relaystore.Log, e relaystore.Entry) (seq int64, err error) {
	if err := checkKeys(log.Kind, log.ID); err != nil {
		return 0, err
	}
	t.wrote = true
	err = t.one(`WITH next AS (
			INSERT INTO godwit_heads AS old VALUES ($1, $2, 0) ON CONFLICT (kind, id) DO UPDATE SET head = old.head + 1 RETURNING head
		) INSERT INTO godwit_entries SELECT $1, $2, head, $3, $4, $5 FROM next RETURNING seq`,
		args(log.Kind, log.ID, e.Class, e.Expires, e.Value), &seq)
	return seq, err
}

func (t *tx) Replace(log relaystore.Log, e relaystore.Entry) error {
	t.wrote = true
	return t.one("UPDATE godwit_entries SET class = $4, expires = $5, value = $6 WHERE kind = $1 AND id = $2 AND seq = $3 RETURNING true",
		args(log.Kind, log.ID, e.Seq, e.Class, e.Expires, e.Value), new(bool))
}

func (t *tx) Remove(log relaystore.Log, seq int64) error {
	return t.write("DELETE FROM godwit_entries WHERE kind = $1 AND id = $2 AND seq = $3", args(log.Kind, log.ID, seq)...)
}
