package api

import (
	"net/url"
	"reflect"
	"strings"

	"github.com/godwit-im/godwit/protocol"
)

// queryField is a parameter that a GET may carry.
type queryField struct {
	name string
	kind reflect.Kind
}

func queryFields(params reflect.Type) []queryField {
	var fields []queryField
	for _, f := range reflect.VisibleFields(params) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if f.Type.Kind() == reflect.Pointer {
			f.Type = f.Type.Elem()
		}
		fields = append(fields, queryField{name, f.Type.Kind()})
	}
	return fields
}

// decodeQuery turns the fields that a method defines into its parameter object,
// and ignores all others, even malformed ones.
func decodeQuery(raw string, fields []queryField) (protocol.Doc, url.Values, error) {
	query, malformed := url.Values{}, map[string]bool{}
	for pair := range strings.SplitSeq(raw, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if name, err := url.QueryUnescape(name); err == nil {
			value, err := url.QueryUnescape(value)
			query.Add(name, value)
			malformed[name] = malformed[name] || err != nil
		}
	}
	params := protocol.Doc("{}")
	for _, f := range fields {
		values := query[f.name]
		if values == nil {
			continue
		}
		value, ok := f.decode(values[0])
		if !ok || len(values) > 1 || malformed[f.name] {
			return nil, nil, protocol.Errorf(protocol.BadRequest, "the query parameter %s is malformed or repeated", f.name)
		}
		params = params.With(f.name, value)
	}
	return params, query, nil
}

func (f queryField) decode(text string) (protocol.Doc, bool) {
	switch {
	case f.kind == reflect.Bool:
		return protocol.Doc(text), text == "true" || text == "false"
	case reflect.Int <= f.kind && f.kind <= reflect.Uint64:
		_, err := protocol.ParseInteger(text)
		return protocol.Doc(text), err == nil
	}
	value, err := protocol.Encode(text)
	return value, err == nil
}
