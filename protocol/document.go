package protocol

import (
	"bytes"
	"iter"
	"slices"
	"unicode/utf16"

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
		if !d.IsObject() {
			return
		}
		for i := 1; i < len(d)-1; {
			colon := d.skip(i)
			end := d.skip(colon + 1)
			name, _ := jsontext.AppendUnquote(nil, d[i:colon]) // valid, as d is canonical
			if !yield(string(name), d[colon+1:end:end]) {
				return
			}
			i = end + 1
		}
	}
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
			for i++; d[i] != '"'; i++ {
				if d[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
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

// Get returns the value of an object's member, or nil if it has none of that name.
func (d Doc) Get(name string) Doc {
	for member, value := range d.Members() {
		if member == name {
			return value
		}
	}
	return nil
}

// Type returns an object's $type, and refuses an object without a string there.
func (d Doc) Type() (string, error) {
	text, err := jsontext.AppendUnquote(nil, d.Get("$type"))
	if err != nil {
		return "", Errorf(BadRequest, "$type must be a string")
	}
	return string(text), nil
}

// Without returns a copy of the object without the named members.
func (d Doc) Without(names ...string) Doc {
	out := append(make(Doc, 0, len(d)), '{')
	for name, value := range d.Members() {
		if !slices.Contains(names, name) {
			out = out.appendMember(name, value)
		}
	}
	return append(out, '}')
}

// With returns a copy of the object with one member set.
func (d Doc) With(name string, value Doc) Doc {
	out := append(make(Doc, 0, len(d)+len(name)+len(value)+4), '{')
	placed := false
	for member, old := range d.Members() {
		if !placed && compareNames(member, name) >= 0 {
			out, placed = out.appendMember(name, value), true
		}
		if member != name {
			out = out.appendMember(member, old)
		}
	}
	if !placed {
		out = out.appendMember(name, value)
	}
	return append(out, '}')
}

func (d Doc) appendMember(name string, value Doc) Doc {
	if len(d) > 1 {
		d = append(d, ',')
	}
	d, _ = jsontext.AppendQuote(d, name) // names come from valid JSON or are constants
	return append(append(d, ':'), value...)
}

// Equal reports whether both are the same JSON value.
func (d Doc) Equal(other Doc) bool { return bytes.Equal(d, other) }

// compareNames orders names by their UTF-16 code units.
func compareNames(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}
