package command

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
)

// releaseVersion is set by the linker in a release.
var releaseVersion string

// buildVersion is the release's version, or else the module's as the Go toolchain stamped it.
func buildVersion() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func versionCommand(env *cli.Env) *cobra.Command {
	return cli.Define("version", "Print the version.", "godwit version", func(*cobra.Command, []string) error {
		v := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		env.Out.Resultf(v, "godwit %s (%s, %s)", v.Version, v.Go, v.Platform)
		return nil
	})
}
