package build

import (
	"reflect"
	"testing"
)

func TestWhichIsNewer(t *testing.T) {
	versions := []string{"v0.0.0-20260101000000-abc", "v0.0.0-20260102000000-aaa+dirty", "v0.9.0", "v0.9.1-0.20260301000000-abc", "v0.10.0-rc.2", "v0.10.0-rc.10", "v0.10.0"}
	for i, a := range versions {
		for j, b := range versions {
			if (Build{Version: a}).Newer(Build{Version: b}) != (i > j) {
				t.Errorf("%s against %s", a, b)
			}
		}
	}
	if !(Build{"(devel)", 2}).Newer(Build{"v1.0.0", 1}) || (Build{"v0.9.0", 2}).Newer(Build{"v1.0.0", 1}) {
		t.Error("the time must decide where the versions do not, and only there")
	}
}

func TestAnyChangeOfAnOperationShows(t *testing.T) {
	type tree struct{ Children []tree }
	number := reflect.TypeFor[int]()
	seen := map[string]bool{Fingerprint(map[string]Signature{"renamed": {number, number}}): true}
	for _, result := range []reflect.Type{
		number, reflect.TypeFor[string](), reflect.TypeFor[tree](), reflect.TypeFor[[]*struct{ A int }](),
		reflect.TypeFor[[]*struct{ B int }](), reflect.TypeFor[[]*struct{ A bool }](), reflect.TypeFor[[]*struct{ A, B int }](),
	} {
		fingerprint := Fingerprint(map[string]Signature{"op": {number, result}})
		if seen[fingerprint] {
			t.Errorf("%v makes no difference", result)
		}
		seen[fingerprint] = true
	}
}
