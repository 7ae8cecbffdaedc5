package protocol

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Checker is implemented by wire structs that have rules beyond their field types.
// [Decode] calls Check on every struct that it fills, innermost first.
type Checker interface{ Check() error }

// Decode reads wire JSON into v. Beyond [Canonical]'s rules it refuses null anywhere,
// $context, and a missing field that is not tagged omitzero. Unknown fields are ignored. An optional
// field whose empty value is forbidden, or must be told from absence, is a pointer or a slice.
//
// A T that may hold nulls says where with a method Nullable, as in [DecodeNullable].
func Decode[T any](data []byte, v *T) error {
	var nullable func(string) bool
	if n, ok := any(v).(interface{ Nullable(pointer string) bool }); ok {
		nullable = n.Nullable
	}
	return DecodeNullable(data, v, nullable)
}

// DecodeNullable is [Decode] for incremental edits and their containers: null is let
// through where nullable accepts its JSON pointer, such as "/body".
func DecodeNullable[T any](data []byte, v *T, nullable func(pointer string) bool) error {
	_, err := decode(data, v, nullable)
	return err
}

func decode[T any](data []byte, v *T, nullable func(string) bool) (Doc, error) {
	// Many nulls under one long name would cost their product.
	budget := 4 * MaxFrameSize
	doc, err := canonical(data, func(pointer jsontext.Pointer) error {
		budget -= len(pointer)
		if nullable == nil || budget < 0 || !nullable(string(pointer)) {
			return Errorf(BadRequest, "%.80q must not be null", pointer)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if hasContext(doc) {
		return nil, errWireContext
	}
	if err := json.Unmarshal(doc, v, namesChecked); err != nil {
		return nil, fieldError(err)
	}
	return doc, complete(doc, reflect.ValueOf(v).Elem())
}

// hasContext looks only as far as $context would sort.
func hasContext(doc Doc) bool {
	for m := (entry{}); doc.IsObject() && m.end+2 < len(doc); {
		if first := doc[m.end+2]; first > contextField[0] && first != '\\' {
			break
		}
		m = doc.next(m)
		if string(m.name) == contextField {
			return true
		}
	}
	return false
}

// namesChecked spares a [Doc] a second search for repeated names.
var namesChecked = jsontext.AllowDuplicateNames(true)

// fieldError names the field that is wrong and never quotes its value.
func fieldError(err error) error {
	var pointer string
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		pointer = string(semantic.JSONPointer)
	}
	if own, ok := errors.AsType[*Error](err); ok {
		return Errorf(own.Code, "%.80q: %s", pointer, own.Message)
	}
	return Errorf(BadRequest, "%.80q has the wrong type", pointer)
}

var unmarshalerType = reflect.TypeFor[json.Unmarshaler]()

// complete checks that doc had every required field of v, and runs the Check methods.
func complete(doc Doc, v reflect.Value) error {
	if !doc.IsObject() && doc[0] != '[' {
		return nil
	}
	shape := shapeOf(v.Type())
	if shape.unmarshals {
		return nil // it has checked itself
	}
	switch v.Kind() {
	case reflect.Pointer:
		return complete(doc, v.Elem())
	case reflect.Slice:
		i := 0
		for element := range doc.Elements() {
			if err := complete(element, v.Index(i)); err != nil {
				return err
			}
			i++
		}
	case reflect.Struct:
		if doc.IsObject() {
			return completeStruct(doc, v, shape.fields)
		}
	}
	return nil
}

func completeStruct(doc Doc, v reflect.Value, fields []field) error {
	values := slices.Grow(make([]Doc, 0, 16), len(fields))[:len(fields)]
	for m := doc.next(entry{}); m.whole != nil; m = doc.next(m) {
		if i := slices.IndexFunc(fields, func(f field) bool { return f.name == string(m.name) }); i >= 0 {
			values[i] = m.value
		}
	}
	for i, f := range fields {
		if values[i] == nil {
			if f.required {
				return Errorf(BadRequest, "%s is missing", f.name)
			}
		} else if err := complete(values[i], v.FieldByIndex(f.index)); err != nil {
			return err
		}
	}
	if checker, ok := v.Addr().Interface().(Checker); ok {
		return checker.Check()
	}
	return nil
}

type field struct {
	name     string
	index    []int
	required bool
}

// shape is what [complete] needs to know of a type.
type shape struct {
	unmarshals bool
	fields     []field // of a struct
}

var shapes sync.Map // reflect.Type → shape

func shapeOf(t reflect.Type) shape {
	if cached, ok := shapes.Load(t); ok {
		return cached.(shape)
	}
	s := shape{unmarshals: reflect.PointerTo(t).Implements(unmarshalerType)}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
			name = strings.Trim(name, "'")
			if name != "" && name != "-" {
				s.fields = append(s.fields, field{name, f.Index, !strings.Contains(options, "omit")})
			}
		}
	}
	shapes.Store(t, s)
	return s
}
