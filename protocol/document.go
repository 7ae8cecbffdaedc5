package protocol

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Doc is one JSON value in canonical form, so two are the same value exactly when their bytes
// are equal. As a struct field it holds a value unread; tag it omitzero to make it optional.
// Only [Canonical], [Encode] and decoding make one.
type Doc []byte

// Encode returns the canonical JSON of v. It fails for invalid UTF-8 and unsafe integers.
func Encode[T any](v T) (Doc, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, Errorf(BadRequest, "cannot be written as JSON: a value is missing or is not UTF-8")
	}
	return Canonical(data)
}

// MustEncode is [Encode] for values made only of constants and of parts already validated.
func MustEncode[T any](v T) Doc {
	doc, err := Encode(v)
	if err != nil {
		panic("protocol: " + err.Error())
	}
	return doc
}

// MarshalJSON returns d itself.
func (d Doc) MarshalJSON() ([]byte, error) { return d, nil }

// UnmarshalJSON keeps the canonical form of data.
func (d *Doc) UnmarshalJSON(data []byte) (err error) {
	*d, err = Canonical(data)
	return err
}

// IsObject reports whether d is a JSON object.
func (d Doc) IsObject() bool { return len(d) > 0 && d[0] == '{' }

// Members yields an object's names and values in order. Other values have none.
func (d Doc) Members() iter.Seq2[string, Doc] {
	return func(yield func(string, Doc) bool) {
		for m := d.next(entry{}); m.whole != nil && yield(string(m.name), m.value); {
			m = d.next(m)
		}
	}
}

// entry is one member of an object. Its parts are the object's own bytes where they can be.
type entry struct {
	name         []byte
	value, whole Doc
	end          int
}

// next returns the member after another, or the first after the zero one. After the last it is zero.
func (d Doc) next(after entry) entry {
	start := after.end + 1
	if !d.IsObject() || start >= len(d)-1 {
		return entry{}
	}
	colon := d.closingQuote(start) + 1
	end, name := d.skip(colon+1), []byte(d[start+1:colon-1])
	if bytes.IndexByte(name, '\\') >= 0 {
		name, _ = jsontext.AppendUnquote(nil, d[start:colon]) // valid, as d is canonical
	}
	return entry{name, d[colon+1 : end : end], d[start:end], end}
}

// Elements yields an array's values in order. Other values have none.
func (d Doc) Elements() iter.Seq[Doc] {
	return func(yield func(Doc) bool) {
		if len(d) == 0 || d[0] != '[' {
			return
		}
		for i := 1; i < len(d)-1; {
			end := d.skip(i)
			if !yield(d[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// skip returns the offset just past the value that starts at i.
func (d Doc) skip(i int) int {
	for depth := 0; i < len(d); i++ {
		switch d[i] {
		case '"':
			i = d.closingQuote(i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return i
			}
		case ',', ':':
			if depth == 0 {
				return i
			}
		}
	}
	return i
}

// closingQuote returns the offset of the end of the string that starts at i.
func (d Doc) closingQuote(i int) int {
	for {
		next := bytes.IndexByte(d[i+1:], '"')
		if next < 0 { // then d is no JSON
			return len(d) - 1
		}
		i += 1 + next
		escapes := 0
		for d[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

// Get returns the value of an object's member, or nil if it has none of that name.
func (d Doc) Get(name string) Doc {
	m := d.next(entry{})
	for m.whole != nil && string(m.name) != name {
		m = d.next(m)
	}
	return m.value
}

// Type returns an object's $type, and refuses an object without a string there.
func (d Doc) Type() (string, error) {
	text, err := jsontext.AppendUnquote(nil, d.Get("$type"))
	if err != nil {
		return "", Errorf(BadRequest, "$type must be a string")
	}
	return string(text), nil
}

// Is reports whether d is an object of this type.
func (d Doc) Is(typ string) bool {
	got, _ := d.Type()
	return got == typ
}

// Without returns a copy of the object without the named members.
func (d Doc) Without(names ...string) Doc {
	out := append(make(Doc, 0, len(d)), '{')
	for m := d.next(entry{}); m.whole != nil; m = d.next(m) {
		if !slices.Contains(names, string(m.name)) {
			out = append(out.separated(), m.whole...)
		}
	}
	return append(out, '}')
}

// With returns a copy of the object with one member set.
func (d Doc) With(name string, value Doc) Doc { return d.edit(name, value, nil) }

// edit is [Doc.Without] and [Doc.With] in one pass.
func (d Doc) edit(name string, value Doc, without []string) Doc {
	out := append(make(Doc, 0, len(d)+len(name)+len(value)+4), '{')
	placed := false
	for m := d.next(entry{}); m.whole != nil; m = d.next(m) {
		if !placed && compareNames(string(m.name), name) >= 0 {
			out, placed = out.appendMember(name, value), true
		}
		if string(m.name) != name && !slices.Contains(without, string(m.name)) {
			out = append(out.separated(), m.whole...)
		}
	}
	if !placed {
		out = out.appendMember(name, value)
	}
	return append(out, '}')
}

// separated returns an unfinished object, ready for another member.
func (d Doc) separated() Doc {
	if len(d) > 1 {
		return append(d, ',')
	}
	return d
}

func (d Doc) appendMember(name string, value Doc) Doc {
	d, _ = jsontext.AppendQuote(d.separated(), name) // names come from valid JSON or are constants
	return append(append(d, ':'), value...)
}

// What is made for every message is written member by member, in canonical order, with these.

// begin starts an object that is bound to a network and has a $type.
func (n Network) begin(typ string) Doc {
	return append(make(Doc, 0, 512), '{').appendText(contextField, string(n)).appendText("$type", typ)
}

func (d Doc) appendText(name, text string) Doc {
	d, _ = jsontext.AppendQuote(d.appendMember(name, nil), text) // callers give IDs and constants
	return d
}

func (d Doc) appendBytes(name string, data []byte) Doc {
	return append(base64URL.AppendEncode(d.appendMember(name, Doc(`"`)), data), '"')
}

func (d Doc) appendInteger(name string, n int64) Doc {
	return strconv.AppendInt(d.appendMember(name, nil), n, 10)
}

// Equal reports whether both are the same JSON value.
func (d Doc) Equal(other Doc) bool { return bytes.Equal(d, other) }

// compareNames orders names by their UTF-16 code units.
func compareNames(a, b string) int {
	if utf8.RuneCountInString(b) == len(b) { // ASCII sorts alike in either encoding
		return strings.Compare(a, b)
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
