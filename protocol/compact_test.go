package protocol

import (
	"strings"
	"testing"
)

var compactSamples = []string{
	`{"b":[1,-20,0,{"d":null,"c":true}],"a":"\"\\\n,:}é","":false,"a b":{},"a!":[]}`,
	`{"jsonrpc":"2.0","id":9007199254740991,"result":"a long string, to be read by words\t and then some"}`,
	strings.Repeat("[", 16) + `{}` + strings.Repeat("]", 16),
}

// agree demands that the short cut gives what the full parser does, if it gives anything.
func agree(t *testing.T, data []byte) {
	if quick := sortCompact(data, true); quick != nil {
		if full, err := parseCanonical(data, nil); err != nil || !quick.Equal(full) {
			t.Fatalf("%q became %q, but the full parser gives %q, %v", data, quick, full, err)
		}
	}
}

func TestShortCutAgreesWithFullParser(t *testing.T) {
	for _, sample := range compactSamples {
		if sortCompact([]byte(sample), true) == nil {
			t.Errorf("%s does not take the short cut", sample)
		}
		for at := range len(sample) {
			agree(t, []byte(sample[:at]))
			agree(t, []byte(sample[:at]+sample[at+1:]))
			for b := range 256 {
				other := string([]byte{byte(b)})
				agree(t, []byte(sample[:at]+other+sample[at+1:]))
				agree(t, []byte(sample[:at]+other+sample[at:]))
			}
		}
	}
}

func FuzzShortCut(f *testing.F) {
	for _, sample := range compactSamples {
		f.Add([]byte(sample))
	}
	f.Fuzz(agree)
}
