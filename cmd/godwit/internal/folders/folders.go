// Package folders says where the settings, profiles and logs are kept.
package folders

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"unicode/utf8"
)

// Folders is the place of all of one user's files. Nothing here creates a folder.
type Folders struct{ config, profiles, logs string }

// Under keeps everything in one home folder.
func Under(home string) (Folders, error) {
	home, err := filepath.Abs(home)
	return Folders{home, filepath.Join(home, "profiles"), filepath.Join(home, "logs")}, err
}

// Default uses the XDG folders where they are set, and otherwise the platform's own.
func Default() (Folders, error) { return forPlatform(runtime.GOOS, os.Getenv) }

func forPlatform(goos string, getenv func(string) string) (Folders, error) {
	under := func(variable, path string) string { return filepath.Join(getenv(variable), path) }
	f := Folders{under("HOME", ".config/godwit"), under("HOME", ".local/share/godwit/profiles"), under("HOME", ".local/state/godwit/logs")}
	switch goos {
	case "darwin":
		support := under("HOME", "Library/Application Support/godwit")
		f = Folders{support, filepath.Join(support, "profiles"), under("HOME", "Library/Logs/godwit")}
	case "windows":
		f = Folders{under("APPDATA", "godwit"), under("LOCALAPPDATA", "godwit/profiles"), under("LOCALAPPDATA", "godwit/logs")}
	}
	// The XDG specification has relative paths ignored.
	if dir := getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		f.config = filepath.Join(dir, "godwit")
	}
	if dir := getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		f.profiles = filepath.Join(dir, "godwit", "profiles")
	}
	if dir := getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		f.logs = filepath.Join(dir, "godwit", "logs")
	}
	if !filepath.IsAbs(f.config) || !filepath.IsAbs(f.profiles) || !filepath.IsAbs(f.logs) {
		return Folders{}, errors.New("the environment names no home folder")
	}
	return f, nil
}

// Profile is the place of one profile.
type Profile struct {
	Name string
	Dir  string
	Log  string
	// Settings is the settings file, which all profiles share.
	Settings string
}

// The length is not part of the pattern, which would then take milliseconds to compile at every start.
const maxName = 48

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._@+-]*$`)

// Profile refuses a name that is not a plain folder name on every platform.
func (f Folders) Profile(name string) (Profile, error) {
	// IsLocal also refuses Windows' device names, such as NUL.
	if !namePattern.MatchString(name) || utf8.RuneCountInString(name) > maxName || !filepath.IsLocal(name) {
		return Profile{}, fmt.Errorf("%.60q cannot be a profile's name", name)
	}
	return Profile{name, filepath.Join(f.profiles, name), filepath.Join(f.logs, name+".log"), filepath.Join(f.config, "settings.toml")}, nil
}

// Profiles lists, by name, the entries that could hold a profile.
func (f Folders) Profiles() ([]Profile, error) {
	entries, err := os.ReadDir(f.profiles)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var profiles []Profile
	for _, entry := range entries {
		if profile, err := f.Profile(entry.Name()); err == nil {
			profiles = append(profiles, profile)
		}
	}
	return profiles, err
}
