// Package vectors reads the public Meshline test vectors for tests.
//
// The files are not part of this module. They are read from the folder named by GODWIT_VECTORS,
// else from ../shared/vectors beside the module's root. With neither, tests skip and say so; with
// the variable set, a missing file fails.
package vectors

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// metadata names the root members that describe a file and hold no cases.
var metadata = []string{"$type", "protocol_version", "network_context", "version", "provenance"}

// File is one vector file, with its references expanded.
type File struct {
	// Network is the file's trusted network context, or "" if it has none.
	Network string

	root     jsontext.Value
	sections []string
}

// Section is one named part of a file.
type Section struct {
	*File
	JSON jsontext.Value
}

// Sections gives the test of each section, by name.
type Sections map[string]func(*testing.T, Section)

// Skip is the test of a section that does not apply, for the given reason.
func Skip(reason string) func(*testing.T, Section) {
	return func(t *testing.T, _ Section) { t.Skip(reason) }
}

// Run runs each section of the named file, such as "common-v1.json", as a subtest. A section
// without a test fails, and so does a test without a section.
func Run(t *testing.T, name string, tests Sections) {
	t.Helper()
	f := Load(t, name)
	for _, problem := range mismatches(f.sections, tests) {
		t.Errorf("%s: %s", name, problem)
	}
	for _, section := range f.sections {
		if test := tests[section]; test != nil {
			t.Run(section, func(t *testing.T) { test(t, Section{f, f.At(t, "/"+section)}) })
		}
	}
}

func mismatches(sections []string, tests Sections) (problems []string) {
	for _, section := range sections {
		if tests[section] == nil {
			problems = append(problems, "no test reads section "+section)
		}
	}
	for _, section := range slices.Sorted(maps.Keys(tests)) {
		if !slices.Contains(sections, section) {
			problems = append(problems, "there is no section "+section)
		}
	}
	return problems
}

// Load reads the named file, for a test that only borrows its data.
func Load(t testing.TB, name string) *File {
	t.Helper()
	dir, err := folder()
	if err != nil {
		t.Skipf("skipping %s: %v", name, err)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	f, err := parse(data)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return f
}

func parse(data []byte) (*File, error) {
	root, err := expand(data)
	if err != nil {
		return nil, err
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(root, &members); err != nil {
		return nil, err
	}
	f := &File{root: root}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if !slices.Contains(metadata, name) {
			f.sections = append(f.sections, name)
		}
	}
	if network, ok := members["network_context"]; ok {
		err = json.Unmarshal(network, &f.Network)
	}
	return f, err
}

var errNoFolder = errors.New("the Meshline test vectors are not here; set GODWIT_VECTORS to their folder")

func folder() (string, error) {
	if dir := os.Getenv("GODWIT_VECTORS"); dir != "" {
		return dir, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for !exists(filepath.Join(dir, "go.mod")) {
		if dir == filepath.Dir(dir) {
			return "", errNoFolder
		}
		dir = filepath.Dir(dir)
	}
	dir = filepath.Join(dir, "..", "shared", "vectors")
	if !exists(dir) {
		return "", errNoFolder
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// At returns the value at a JSON pointer from the file's root, such as "/grants/cases/0".
func (f *File) At(t testing.TB, pointer string) jsontext.Value {
	t.Helper()
	v, err := lookup(f.root, jsontext.Pointer(pointer))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// DecodeAt unmarshals the value at a JSON pointer from the file's root into v.
func (f *File) DecodeAt(t testing.TB, pointer string, v any) {
	t.Helper()
	if err := json.Unmarshal(f.At(t, pointer), v); err != nil {
		t.Fatalf("%s: %v", pointer, err)
	}
}

// Decode unmarshals the section into v. Hex and Base64URL suit its binary fields.
func (s Section) Decode(t testing.TB, v any) {
	t.Helper()
	if err := json.Unmarshal(s.JSON, v); err != nil {
		t.Fatal(err)
	}
}
