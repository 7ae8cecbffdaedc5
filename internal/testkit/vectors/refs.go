package vectors

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// expand replaces every member "x_ref": "/pointer" by a member "x" with the value pointed at.
// Everything else keeps its order and spelling, on which some cases depend.
func expand(root jsontext.Value) (jsontext.Value, error) {
	var out bytes.Buffer
	dec := jsontext.NewDecoder(bytes.NewReader(root))
	enc := jsontext.NewEncoder(&out, jsontext.PreserveRawStrings(true))
	for {
		tok, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return out.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
		container, read := dec.StackIndex(dec.StackDepth())
		if isName := container == '{' && read%2 == 1; isName && strings.HasSuffix(tok.String(), "_ref") {
			err = expandMember(enc, dec, root, tok.String())
		} else {
			err = enc.WriteToken(tok)
		}
		if err != nil {
			return nil, err
		}
	}
}

func expandMember(enc *jsontext.Encoder, dec *jsontext.Decoder, root jsontext.Value, name string) error {
	value, err := dec.ReadValue()
	if err != nil {
		return err
	}
	var pointer jsontext.Pointer
	if json.Unmarshal(value, &pointer) == nil && strings.HasPrefix(string(pointer), "/") {
		name = strings.TrimSuffix(name, "_ref")
		value, err = lookup(root, pointer)
		if err != nil {
			return err
		}
	}
	if err := enc.WriteToken(jsontext.String(name)); err != nil {
		return err
	}
	return enc.WriteValue(value)
}

func lookup(v jsontext.Value, pointer jsontext.Pointer) (jsontext.Value, error) {
	for step := range pointer.Tokens() {
		v = child(v, step)
		if v == nil {
			return nil, fmt.Errorf("nothing at %s", pointer)
		}
	}
	return v, nil
}

// child returns the named member or numbered element of v, or nil.
func child(v jsontext.Value, step string) jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(v, &members) == nil {
		return members[step]
	}
	var elements []jsontext.Value
	i, err := strconv.Atoi(step)
	if err != nil || json.Unmarshal(v, &elements) != nil || i < 0 || i >= len(elements) {
		return nil
	}
	return elements[i]
}
