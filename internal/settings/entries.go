package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/godwit-im/godwit/internal/tomlerror"
)

// entry is one value in the file. Decoding into a struct would lose its line.
type entry struct {
	key    []string // in lower case, from the top
	kind   unstable.Kind
	values []string // an array's elements, or the one value
	texts  []string // those of an array's elements that are strings, with their spaces
	line   int
	raw    unstable.Range // of a string, boolean or array, in the text
}

func entriesOf(text string) (entries []entry, mistake *Mistake) {
	// Only the decoder knows all of TOML's rules, such as that a key comes once.
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		mistake = &Mistake{}
		mistake.Line, mistake.Message = tomlerror.Explain(text, err)
		return nil, mistake
	}
	var p unstable.Parser
	keyOf := func(prefix []string, node *unstable.Node) (key []string, line int) {
		key = slices.Clone(prefix)
		for parts := node.Key(); parts.Next(); {
			key, line = append(key, strings.ToLower(string(parts.Node().Data))), p.Shape(parts.Node().Raw).Start.Line
		}
		return key, line
	}
	var add func(table []string, pair *unstable.Node)
	add = func(table []string, pair *unstable.Node) {
		value := pair.Value()
		e := entry{kind: value.Kind, raw: value.Raw}
		e.key, e.line = keyOf(table, pair)
		for children := value.Children(); children.Next(); {
			if value.Kind == unstable.InlineTable {
				add(e.key, children.Node())
			} else {
				e.values = append(e.values, strings.TrimSpace(string(children.Node().Data)))
			}
			if children.Node().Kind == unstable.String {
				e.texts = append(e.texts, string(children.Node().Data))
			}
		}
		if value.Kind != unstable.InlineTable {
			if value.Kind != unstable.Array {
				e.values = []string{strings.TrimSpace(string(value.Data))}
			} else {
				e.raw = arrayRange(text, pair)
			}
			entries = append(entries, e)
		}
	}
	var table []string
	for p.Reset([]byte(text)); p.NextExpression(); {
		if node := p.Expression(); node.Kind == unstable.KeyValue {
			add(table, node)
		} else {
			table, _ = keyOf(nil, node)
		}
	}
	return entries, nil
}

// arrayRange finds a pair's array in the text. The parser gives only the range of the whole pair.
func arrayRange(text string, pair *unstable.Node) unstable.Range {
	var start uint32
	for parts := pair.Key(); parts.Next(); {
		start = parts.Node().Raw.Offset + parts.Node().Raw.Length
	}
	start += uint32(strings.IndexByte(text[start:], '['))
	return unstable.Range{Offset: start, Length: pair.Raw.Offset + pair.Raw.Length - start}
}

func (e entry) list(example string) ([]string, error) {
	if e.kind != unstable.Array || len(e.texts) != len(e.values) {
		return nil, fmt.Errorf("%s must be a list of texts in quotes, such as %s", e.name(), example)
	}
	return e.texts, nil
}

func (e entry) name() string { return strings.Join(e.key, ".") }

func (e entry) text() (string, error) {
	if e.kind != unstable.String {
		return "", fmt.Errorf("%s must be text in quotes", e.name())
	}
	return e.values[0], nil
}

// word reads text in any letter case, which must be among the choices if there are any.
func (e entry) word(choices []string) (string, error) {
	word, err := e.text()
	word = strings.ToLower(word)
	if choices != nil && !slices.Contains(choices, word) {
		err = fmt.Errorf(`%s must be one of "%s"`, e.name(), strings.Join(choices, `", "`))
	}
	return word, err
}

func (e entry) flag() (bool, error) {
	if e.kind != unstable.Bool {
		return false, fmt.Errorf("%s must be true or false, without quotes", e.name())
	}
	return e.values[0] == "true", nil
}
