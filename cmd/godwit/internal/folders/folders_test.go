//go:build unix

package folders

import (
	"strings"
	"testing"
)

func TestPlatformFolders(t *testing.T) {
	for _, test := range []struct {
		goos string
		env  map[string]string
		want Folders
	}{
		{"linux", map[string]string{"HOME": "/h"}, Folders{"/h/.config/godwit", "/h/.local/share/godwit/profiles", "/h/.local/state/godwit/logs"}},
		{"linux", map[string]string{"HOME": "/h", "XDG_DATA_HOME": "relative"}, Folders{"/h/.config/godwit", "/h/.local/share/godwit/profiles", "/h/.local/state/godwit/logs"}},
		{"linux", map[string]string{"XDG_CONFIG_HOME": "/c", "XDG_DATA_HOME": "/d", "XDG_STATE_HOME": "/s"}, Folders{"/c/godwit", "/d/godwit/profiles", "/s/godwit/logs"}},
		{"darwin", map[string]string{"HOME": "/h"}, Folders{"/h/Library/Application Support/godwit", "/h/Library/Application Support/godwit/profiles", "/h/Library/Logs/godwit"}},
		{"windows", map[string]string{"HOME": "/h", "APPDATA": "/r", "LOCALAPPDATA": "/l"}, Folders{"/r/godwit", "/l/godwit/profiles", "/l/godwit/logs"}},
		{"linux", nil, Folders{}},
	} {
		got, err := forPlatform(test.goos, func(name string) string { return test.env[name] })
		if got != test.want || (err != nil) != (test.want == Folders{}) {
			t.Errorf("%s with %v: got %v, %v; want %v", test.goos, test.env, got, err, test.want)
		}
	}
}

func TestProfileNamesStayInsideTheHome(t *testing.T) {
	f, _ := Under("/home")
	for _, name := range []string{"default", "work-2", "al.ice@example", "日本語"} {
		if p, err := f.Profile(name); err != nil || p.Dir != "/home/profiles/"+name || p.Log != "/home/logs/"+name+".log" {
			t.Errorf("%q: got %v, %v", name, p, err)
		}
	}
	for _, name := range []string{"", ".", "..", "../x", "a/../../x", "/etc", `a\b`, "c:x", "-x", "a\n", "a\x00", strings.Repeat("a", 49)} {
		if p, err := f.Profile(name); err == nil {
			t.Errorf("%q was taken as %v", name, p)
		}
	}
}
