package hosting

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/input"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	environment "github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/tomlerror"
	"github.com/godwit-im/godwit/relay"
)

const (
	databaseVariable = "GODWIT_DATABASE_URL"
	maxConfigSize    = 1 << 20
)

// addPublicFlags adds the flags of a relay that faces the internet, and the file that can hold all flags.
func addPublicFlags(cmd *cobra.Command, o *relay.Options) {
	var config string
	flags, limits := cmd.Flags(), newLimits(o)
	flags.StringVar(&config, "config", "", "read settings from this TOML `FILE`")
	addDatabaseFlag(cmd, &o.Database)
	flags.StringVar(&o.Domain, "domain", "", "get and renew a public certificate for this `NAME`")
	flags.StringVar(&o.Email, "email", "", "the `ADDRESS` to give the certificate authority")
	flags.StringVar(&o.ACME, "acme", "", "the `URL` of an ACME directory (default: Let's Encrypt's)")
	flags.StringVar(&o.ACMERoots, "acme-roots", "", "trust that directory by the roots in this PEM `FILE`")
	flags.StringVar(&o.CertFile, "cert-file", "", "serve the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.KeyFile, "key-file", "", "the PEM `FILE` with that certificate's key")
	flags.StringSliceVar(&o.TrustedProxies, "trusted-proxy", nil, "believe X-Forwarded-For from this address or CIDR `RANGE`")
	flags.StringVar(&o.MetricsListen, "metrics-listen", "", "the `HOST:PORT` for health checks and metrics")
	flags.Var(limits, "limit", "change a limit, such as mailbox=2GiB")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := databaseFromEnvironment(cmd, nil); err != nil || config == "" {
			return err
		}
		text, err := input.File(cmd.Context(), config, maxConfigSize)
		if err != nil {
			return err
		}
		if err := applyConfig(cmd.LocalNonPersistentFlags(), limits, filepath.Dir(config), text); err != nil {
			return &client.Error{Code: client.CodeBadInput, Message: config + ": " + err.Error(), Hint: "its keys are the flags in `godwit relay serve --help`"}
		}
		if !cmd.Flags().Changed("data") {
			return cli.UsageError(cmd, "%s needs --data, or data in %s", cmd.Name(), config)
		}
		return nil
	}
}

func addDatabaseFlag(cmd *cobra.Command, url *string) {
	cmd.Flags().StringVar(url, "database", "", "the `URL` of a PostgreSQL database (default: $"+databaseVariable+")")
	cmd.PreRunE = databaseFromEnvironment
}

// databaseFromEnvironment is not the flag's default, which help would print with its password.
func databaseFromEnvironment(cmd *cobra.Command, _ []string) error {
	if url := strings.TrimSpace(os.Getenv(databaseVariable)); url != "" && !cmd.Flags().Changed("database") {
		return cmd.Flags().Set("database", url)
	}
	return nil
}

// settingName lets names be written with underscores, and in any letter case.
func settingName(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
}

// applyConfig sets the flags that are not set yet. Paths in the file start at its folder.
func applyConfig(flags *pflag.FlagSet, limits *limits, folder, text string) error {
	var file map[string]any // its shape is that of the flags
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		line, message := tomlerror.Explain(text, err)
		return fmt.Errorf("line %d: %s", line, message)
	}
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		name := settingName(key)
		flag := flags.Lookup(name)
		table, isTable := file[key].(map[string]any)
		var err error
		switch {
		case seen[name]:
			err = errors.New("it is given twice")
		case name == "limits" && isTable:
			err = limits.fill(table)
		case flag == nil || slices.Contains([]string{"config", "help", "limit"}, name):
			return fmt.Errorf("there is no setting %.60q", key)
		case !flag.Changed:
			err = setFlag(flag, file[key], folder)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		seen[name] = true
	}
	return nil
}

func setFlag(flag *pflag.Flag, value any, folder string) error {
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	texts := []string{}
	for _, v := range values {
		text, err := scalar(v)
		if err != nil {
			return err
		}
		path, isListFile := strings.CutPrefix(text, "@")
		isListFile = isListFile && slices.Contains([]string{"peer", "allow", "deny"}, flag.Name)
		isPath := slices.Contains([]string{"data", "acme-roots", "cert-file", "key-file", "torrc"}, flag.Name)
		if (isPath || isListFile) && path != "" {
			path, err = configPath(folder, path)
			if err != nil {
				return err
			}
			text = output.When(isListFile, "@") + path
		}
		texts = append(texts, text)
	}
	flag.Changed = true
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.Replace(texts)
	} else if isList {
		return errors.New("it takes one value, not a list")
	}
	err := flag.Value.Set(texts[0])
	if _, ok := errors.AsType[*strconv.NumError](err); ok {
		return errors.New("it takes " + map[string]string{"bool": "true or false", "int": "a whole number"}[flag.Value.Type()])
	}
	return err
}

func configPath(folder, path string) (string, error) {
	path, err := environment.Env(os.Environ()).Expand(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	return filepath.Join(folder, path), nil
}

func scalar(value any) (string, error) {
	switch value.(type) {
	case string, int64, bool:
		return strings.TrimSpace(fmt.Sprint(value)), nil
	}
	return "", errors.New("it takes text in quotes, a whole number, true or false")
}
