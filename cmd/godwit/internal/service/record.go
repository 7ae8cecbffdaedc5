package service

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/wholefile"
)

const recordName = "service.json"

// The environment variables that the service takes from the shell that installs it, set or unset. With
// any others it would go around the user's proxy, or not find the settings that name one.
var (
	plainVariables = []string{
		"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
		"HOME", "PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "SSL_CERT_DIR",
	}
	// fileVariables may be relative to a folder that the service does not start in.
	fileVariables = []string{"GODWIT_TORRC", "SSL_CERT_FILE"}
)

// record is how the service was installed. A proxy's address may hold a password, so the environment
// is here, for the user alone, and not in the unit.
type record struct {
	Manager        string            `json:"manager"`
	Unit           string            `json:"unit,omitzero"`
	Program        string            `json:"program"`
	Home           string            `json:"home,omitzero"`
	Profile        string            `json:"profile"`
	PassphraseFile string            `json:"passphrase_file,omitzero"`
	Environment    map[string]string `json:"environment"`

	folder string
}

func (s Service) newRecord() (r record, err error) {
	r = record{Profile: s.Profile.Name, Environment: map[string]string{}, folder: s.folder()}
	for _, name := range plainVariables {
		r.Environment[name] = os.Getenv(name)
	}
	for _, name := range fileVariables {
		r.Environment[name] = os.Getenv(name)
		if !strings.HasPrefix(r.Environment[name], "~/") {
			r.Environment[name] = absolute(r.Environment[name])
		}
	}
	r.Home = absolute(s.Home)
	if path := absolute(s.PassphraseFile); canBeReadAgain(path) {
		r.PassphraseFile = path
	}
	r.Program, err = lastingProgram(r.folder)
	return r, err
}

// absolute leaves an empty path empty.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}

// canBeReadAgain is false for a pipe, and for a name that means something else in each process.
func canBeReadAgain(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() &&
		path != "/dev/stdin" && !strings.HasPrefix(path, "/dev/fd/") && !strings.HasPrefix(path, "/proc/")
}

func readRecord(folder string) (record, error) {
	path := filepath.Join(folder, recordName)
	data, err := wholefile.Read(path, 1<<20)
	if err != nil {
		return record{}, err
	}
	r := record{folder: folder}
	if json.Unmarshal(data, &r) != nil || r.Profile == "" { // the decoder's error may quote a password
		return record{}, &client.Error{Code: client.CodeFailed, Message: path + " is damaged", Hint: "`godwit service install` writes it anew"}
	}
	return r, nil
}

func (r record) write() error {
	data, err := json.Marshal(r, json.Deterministic(true))
	if err != nil {
		return &client.Error{Code: client.CodeBadInput, Message: "a path or an environment variable that the service needs is not UTF-8"}
	}
	return writeFile(filepath.Join(r.folder, recordName), string(data)+"\n")
}

// writeFile replaces a file whole, for the user alone.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.Replace(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// runsLike reports whether a process that was started by other can stay. PATH differs between shells,
// and is not worth a restart, after which the passphrase is needed again.
func (r record) runsLike(other record) bool {
	mine, theirs := maps.Clone(r.Environment), maps.Clone(other.Environment)
	delete(mine, "PATH")
	delete(theirs, "PATH")
	return r.Manager == other.Manager && r.Unit == other.Unit && r.Program == other.Program && r.Home == other.Home &&
		r.PassphraseFile == other.PassphraseFile && maps.Equal(mine, theirs)
}

// command is what starts the process.
func (r record) command() []string {
	return []string{r.Program, "run", "--profile", r.Profile, "--service", r.folder}
}

// id tells this profile's service from the user's others, in a few plain characters.
func (r record) id() string {
	folder, err := filepath.EvalSymlinks(r.folder)
	if err != nil {
		folder = r.folder
	}
	sum := sha256.Sum256([]byte(folder))
	return fmt.Sprintf("%s-%x", regexp.MustCompile(`[^A-Za-z0-9]+`).ReplaceAllString(r.Profile, "_"), sum[:4])
}

// Installation is what the flags were when a service was installed.
type Installation struct{ Home, Profile, PassphraseFile string }

// Adopt gives this process the environment that the service in folder was installed with.
func Adopt(folder string) (Installation, error) {
	r, err := readRecord(folder)
	if os.IsNotExist(err) {
		err = &client.Error{Code: client.CodeBadInput, Message: fmt.Sprintf("no service is installed in %q", folder), Hint: "run `godwit service install`"}
	}
	if err != nil {
		return Installation{}, err
	}
	for name, value := range r.Environment {
		if value == "" {
			err = os.Unsetenv(name)
		} else {
			err = os.Setenv(name, value)
		}
		if err != nil {
			return Installation{}, fmt.Errorf("setting %s: %w", name, err)
		}
	}
	return Installation{r.Home, r.Profile, r.PassphraseFile}, nil
}
