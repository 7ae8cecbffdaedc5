package storetest

import (
	"errors"
	"time"

	"github.com/godwit-im/godwit/storage/relaystore"
)

var timeline = relaystore.Log{Kind: "timeline", ID: "m"}

func (f *fixture) append(log relaystore.Log, entries ...relaystore.Entry) (last int64) {
	f.Helper()
	f.update(func(tx relaystore.Tx) (err error) {
		for _, e := range entries {
			last, err = tx.Append(log, e)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return last
}

func (f *fixture) head(log relaystore.Log) int64 {
	return read(f, func(r relaystore.Reader) (int64, error) { return r.Head(log) })
}

func sequences(r relaystore.Reader, span relaystore.Span) (seqs []int64, err error) {
	entries, err := r.Read(timeline, span)
	for _, e := range entries {
		seqs = append(seqs, e.Seq)
	}
	return seqs, err
}

func (f *fixture) span(span relaystore.Span) []int64 {
	return read(f, func(r relaystore.Reader) ([]int64, error) { return sequences(r, span) })
}

func logSpans(f *fixture) {
	for i := range 6 {
		f.append(timeline, relaystore.Entry{Class: uint8(i % 3), Value: []byte("1234")})
	}
	check := func() {
		for _, c := range []struct {
			span relaystore.Span
			want []int64
		}{
			{relaystore.Span{}, []int64{0, 1, 2, 3, 4, 5}},
			{relaystore.Span{From: 2, Before: 5}, []int64{2, 3, 4}},
			{relaystore.Span{From: 6}, nil},
			{relaystore.Span{From: 3, Before: 3}, nil},
			{relaystore.Span{Limit: 2}, []int64{0, 1}},
			{relaystore.Span{MaxBytes: 9}, []int64{0, 1, 2}},
			{relaystore.Span{MaxBytes: 1}, []int64{0}},
			{relaystore.Span{Reverse: true, Limit: 2}, []int64{5, 4}},
			{relaystore.Span{Reverse: true, From: 1, Before: 4}, []int64{3, 2, 1}},
			{relaystore.Span{Class: 1}, []int64{1, 4}},
			{relaystore.Span{Class: 2, Reverse: true}, []int64{5, 2}},
			{relaystore.Span{Class: 2, Reverse: true, Before: 2}, nil},
			{relaystore.Span{Class: 7}, nil},
		} {
			if got := f.span(c.span); len(got) != len(c.want) {
				f.Errorf("%+v gives %v, want %v", c.span, got, c.want)
			} else {
				equal(f, "sequences", got, c.want)
			}
		}
	}
	check()
	for _, neighbour := range []string{"a", "mm", "z"} {
		f.append(relaystore.Log{Kind: timeline.Kind, ID: neighbour}, relaystore.Entry{Class: 1}, relaystore.Entry{Class: 2})
	}
	check()

	f.update(func(tx relaystore.Tx) error {
		return tx.Replace(timeline, relaystore.Entry{Seq: 1, Class: 2, Value: []byte("new")})
	})
	equal(f, "the old class", f.span(relaystore.Span{Class: 1}), []int64{4})
	equal(f, "the new class", f.span(relaystore.Span{Class: 2}), []int64{1, 2, 5})
	equal(f, "the entry", read(f, func(r relaystore.Reader) (relaystore.Entry, error) { return r.Entry(timeline, 1) }),
		relaystore.Entry{Seq: 1, Class: 2, Value: []byte("new")})
	f.fails("Replace past the head", f.try(func(tx relaystore.Tx) error { return tx.Replace(timeline, relaystore.Entry{Seq: 6}) }), relaystore.ErrNotFound)
}

func logHead(f *fixture) {
	equal(f, "the head of a new log", f.head(timeline), -1)
	equal(f, "the first sequence", f.append(timeline, relaystore.Entry{Seq: 9}), 0)
	f.update(func(tx relaystore.Tx) error { return errors.Join(tx.Remove(timeline, 0), tx.Remove(timeline, 0)) })
	equal(f, "an emptied log", f.span(relaystore.Span{}), nil)
	equal(f, "the sequence after a removal", f.append(timeline, relaystore.Entry{}), 1)
	f.update(func(tx relaystore.Tx) error { return errors.Join(tx.Advance(timeline, 100), tx.Advance(timeline, 50)) })
	equal(f, "the sequence after advancing", f.append(timeline, relaystore.Entry{}), 101)
}

func logExpiry(f *fixture) {
	after := func(d time.Duration) relaystore.Entry { return relaystore.Entry{Expires: start.Add(d)} }
	expired := func(limit int) []relaystore.Position {
		return read(f, func(r relaystore.Reader) ([]relaystore.Position, error) { return r.Expired(timeline.Kind, limit) })
	}
	f.append(timeline, after(2*time.Second), after(time.Second), relaystore.Entry{}, after(time.Hour), after(time.Second))
	f.append(relaystore.Log{Kind: "other", ID: "m"}, after(time.Second))
	f.update(func(tx relaystore.Tx) error { return tx.Replace(timeline, relaystore.Entry{Seq: 4}) })
	equal(f, "expired at first", len(expired(10)), 0)

	f.pass(2 * time.Second)
	equal(f, "expired", expired(10), []relaystore.Position{{Log: timeline, Seq: 1}, {Log: timeline, Seq: 0}})
	equal(f, "expired, with a limit", len(expired(1)), 1)
	equal(f, "readable until removed", len(f.span(relaystore.Span{})), 5)
	f.update(func(tx relaystore.Tx) error { return tx.Remove(timeline, 1) })
	equal(f, "expired after a removal", expired(10), []relaystore.Position{{Log: timeline, Seq: 0}})
}

// logAfterMassRemoval reads across pages that the same transaction emptied.
func logAfterMassRemoval(f *fixture) {
	entries := make([]relaystore.Entry, 300)
	for i := range entries {
		entries[i].Value = make([]byte, 500)
	}
	f.append(timeline, entries...)
	var forward, backward []int64
	f.update(func(tx relaystore.Tx) (err error) {
		for seq := int64(1); seq < 300; seq++ {
			if seq != 150 {
				err = errors.Join(err, tx.Remove(timeline, seq))
			}
		}
		if err == nil {
			forward, err = sequences(tx, relaystore.Span{})
		}
		if err == nil {
			backward, err = sequences(tx, relaystore.Span{Reverse: true})
		}
		return err
	})
	equal(f, "forward", forward, []int64{0, 150})
	equal(f, "backward", backward, []int64{150, 0})
}
