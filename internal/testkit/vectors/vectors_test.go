package vectors

import (
	"slices"
	"testing"
)

func TestReferencesAreExpanded(t *testing.T) {
	f, err := parse([]byte(`{"network_context":"n","a":{"x/y":[1e2,{"z":2,"b":"\u0041"}]},
		"b":{"key_ref":"/a/x~1y/1","other_ref":"not a pointer","list":["key_ref","/a"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	want := `{"key":{"z":2,"b":"\u0041"},"other_ref":"not a pointer","list":["key_ref","/a"]}`
	if got := string(f.At(t, "/b")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := string(f.At(t, "/a/x~1y/0")); got != "1e2" {
		t.Errorf("a number was respelled as %s", got)
	}
	if f.Network != "n" || !slices.Equal(f.sections, []string{"a", "b"}) {
		t.Errorf("network %q, sections %q", f.Network, f.sections)
	}
}

func TestDanglingReferenceFails(t *testing.T) {
	if _, err := parse([]byte(`{"a":[],"key_ref":"/a/0"}`)); err == nil {
		t.Error("no error")
	}
}

func TestSectionsAndTestsMustMatch(t *testing.T) {
	got := mismatches([]string{"a", "b"}, Sections{"a": Skip("newer"), "c": Skip("newer")})
	if want := []string{"no test reads section b", "there is no section c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
