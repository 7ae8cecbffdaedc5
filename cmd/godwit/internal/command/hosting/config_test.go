package hosting

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/relay"
)

// configured reads a settings file, and then flags, into a relay's options.
func configured(t *testing.T, text string, args ...string) (o relay.Options, dir string, err error) {
	dir = t.TempDir()
	path := filepath.Join(dir, "relay.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := &cobra.Command{Run: func(*cobra.Command, []string) {}, SilenceErrors: true, SilenceUsage: true}
	cmd.Flags().StringVar(&o.DataDir, "data", "", "")
	cmd.Flags().IntVar(&o.MaxAccounts, "max-accounts", 0, "")
	cmd.Flags().StringSliceVar(&o.Allow, "allow", nil, "")
	cli.RequireFlag(cmd, "data")
	addPublicFlags(cmd, &o)
	cmd.SetArgs(append(args, "--config", path))
	err = cmd.ExecuteContext(t.Context())
	return o, dir, err
}

func TestSettingsFile(t *testing.T) {
	t.Setenv(databaseVariable, "from the environment")
	got, dir, err := configured(t, "\ufeff"+strings.ReplaceAll(`
		data = "state"  # beside the file
		Max_Accounts = 7
		domain = " from.the.file "
		email = "from@the.file"
		database = "from the file"
		allow = ["@partners.txt"]
		trusted-proxy = "10.0.0.0/8"
		[Limits]
		mailbox = "1.5 GiB"
		upload_space = "2gb"
		account_rate = 5
		subscriptions = 5
	`, "\n", "\r\n"), "--email", "from@the.flag", "--limit", "subscriptions=9")
	want := relay.Options{
		DataDir: filepath.Join(dir, "state"), MaxAccounts: 7, Domain: "from.the.file", Email: "from@the.flag", Database: "from the environment",
		Allow: []string{"@" + filepath.Join(dir, "partners.txt")}, TrustedProxies: []string{"10.0.0.0/8"}, UploadSpace: 2e9,
		Limits: relay.Limits{Mailbox: 3 << 29, AccountRate: 5, Subscriptions: 9},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPathsInTheSettingsFileAreExpanded(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	got, _, err := configured(t, "data = '~/state'\ncert_file = '${HOME}/cert'\nallow = ['@$HOME/list']")
	if err != nil || got.DataDir != home+"/state" || got.CertFile != home+"/cert" || !slices.Equal(got.Allow, []string{"@" + home + "/list"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMistakesInTheSettingsFile(t *testing.T) {
	for text, want := range map[string]string{
		"\ndomain = relay.example.org":       "line 2",
		`domain = “a”`:                       "'“'",
		`key_file = "$GODWIT_UNSET/a"`:       `key-file: the variable "$GODWIT_UNSET" is not set`,
		`domian = "a"`:                       `no setting "domian"`,
		`config = "other.toml"`:              "no setting",
		`max_accounts = "many"`:              "max-accounts: it takes a whole number",
		`domain = ["a", "b"]`:                "not a list",
		"max_accounts = 1\nmax-accounts = 2": "twice",
		"[limits]\nmailbox = '1,000 MB'":     "takes a size",
		"[limits]\nsubscriptions = 0":        "from 1",
		"[limits]\ndomain = 'a'":             `no limit "domain"`,
	} {
		if _, _, err := configured(t, text, "--data", "d"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEveryLimitHasANameInTheGuide(t *testing.T) {
	limits, guide := newLimits(new(relay.Options)), readFile(t, "../../../../../docs/relay.md")
	const uploadLimits = 3
	if got, want := len(limits.counts)+len(limits.sizes), reflect.TypeFor[relay.Limits]().NumField()+uploadLimits; got != want {
		t.Errorf("%d limits have a name, of %d", got, want)
	}
	for _, name := range append(slices.Collect(maps.Keys(limits.counts)), slices.Collect(maps.Keys(limits.sizes))...) {
		if !strings.Contains(guide, "`"+name+"`") {
			t.Errorf("the guide lacks %s", name)
		}
	}
}

// FuzzSettingsFile holds that a file is refused as bad input, or else sets no negative limit.
func FuzzSettingsFile(f *testing.F) {
	f.Add(readFile(f, "../../../../../assets/service/relay.toml"))
	f.Add("allow = ['@list', 'x']\nmax_accounts = 3\n[limits]\nmailbox = '1.5 GiB'\nsubscriptions = 9")
	f.Fuzz(func(t *testing.T, text string) {
		o, _, err := configured(t, text, "--data", "d")
		if err == nil && min(o.Limits.Mailbox, o.MaxUpload, int64(o.Limits.Subscriptions)) < 0 {
			t.Errorf("%q gives %+v", text, o)
		} else if err != nil && client.ErrorCode(err) != client.CodeBadInput {
			t.Errorf("%q is refused with %v", text, err)
		}
	})
}

func readFile(t testing.TB, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
