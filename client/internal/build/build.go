// Package build tells one build of Godwit from another, and which is the newer.
package build

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/mod/semver"
)

const module = "github.com/godwit-im/godwit"

// Build is a program's version, and the time of its file in Unix nanoseconds.
type Build struct {
	Version string
	Time    int64
}

// This returns the running build. Call it early, before an upgrade can have replaced the file.
var This = sync.OnceValue(func() Build {
	b := Build{Version: "(devel)"}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(slices.Clip(info.Deps), &info.Main) {
			if m.Path == module {
				b.Version = cmp.Or(m.Version, b.Version)
			}
		}
	}
	path, _ := os.Executable() // without it, only the version counts
	if info, err := os.Stat(path); err == nil {
		b.Time = info.ModTime().UnixNano()
	}
	return b
})

// Newer goes by the versions, and by the files' times where those do not decide.
func (b Build) Newer(other Build) bool {
	return cmp.Or(CompareVersions(b.Version, other.Version), cmp.Compare(b.Time, other.Time)) > 0
}

// CompareVersions orders semantic versions. It returns 0 if either is none.
func CompareVersions(a, b string) int {
	if !semver.IsValid(a) || !semver.IsValid(b) {
		return 0
	}
	return semver.Compare(a, b)
}

// Signature is what an operation takes and returns.
type Signature struct{ Params, Result reflect.Type }

// Fingerprint differs between any two sets of operations that differ in a name, or in a field at any depth.
func Fingerprint(operations map[string]Signature) string {
	s := shapes{seen: map[reflect.Type]int{}}
	for _, name := range slices.Sorted(maps.Keys(operations)) {
		s.word(name)
		s.describe(operations[name].Params)
		s.describe(operations[name].Result)
	}
	sum := sha256.Sum256(s.text)
	return fmt.Sprintf("%x", sum[:8])
}

// shapes describes types as JSON sees them.
type shapes struct {
	text []byte
	seen map[reflect.Type]int
}

func (s *shapes) word(w string) { s.text = append(append(s.text, w...), 0) }

func (s *shapes) describe(t reflect.Type) {
	if n, ok := s.seen[t]; ok {
		s.word(strconv.Itoa(n))
		return
	}
	s.seen[t] = len(s.seen)
	s.word(t.Kind().String())
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				s.word(field.Name + " " + string(field.Tag))
				s.describe(field.Type)
			}
		}
		s.word("end")
	case reflect.Map:
		s.describe(t.Key())
		s.describe(t.Elem())
	case reflect.Array:
		s.word(strconv.Itoa(t.Len()))
		s.describe(t.Elem())
	case reflect.Pointer, reflect.Slice:
		s.describe(t.Elem())
	default:
	}
}
