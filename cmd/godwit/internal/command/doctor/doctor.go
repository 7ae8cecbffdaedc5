// Package doctor has the commands that find out what is wrong with a profile.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	"github.com/godwit-im/godwit/internal/settings"
)

// Command returns "godwit doctor".
func Command(env *cli.Env) *cobra.Command {
	var repair bool
	cmd := cli.Define("doctor", `Check the profile, the relay, the clock and the terminal, and say what to do.

It changes nothing without --repair, and prints no key, name or message, so its
output can go into a bug report. The exit code is 1 if a check fails.`,
		"godwit doctor\ngodwit doctor --repair",
		func(cmd *cobra.Command, _ []string) error {
			s, err := env.Service()
			if err != nil {
				return err
			}
			findings, err := checkProfile(cmd.Context(), env, repair)
			service := checkService(cmd.Context(), s)
			if client.ErrorCode(err) == client.CodePassphraseNeeded && len(service) > 0 && !service[0].OK {
				env.Out.Advise("The profile is not checked: %v.", err)
			} else if err != nil {
				return err
			}
			return printFindings(env.Out, append(append(findings, service...), checkSettings(s.Profile.Settings), checkTerminal()))
		})
	cmd.Flags().BoolVar(&repair, "repair", false, "rebuild indexes and counts that are wrong, drop records that no longer decrypt, and go on without a lost journal")
	return cmd
}

// checkProfile turns a profile that does not even open into a finding.
func checkProfile(ctx context.Context, env *cli.Env, repair bool) (findings []client.Finding, err error) {
	check := func(c *client.Client) (err error) {
		env.Out.Progress("checking", 0, 0)
		findings, err = c.Doctor(ctx, client.DoctorOptions{Repair: repair, Timeout: env.Timeout()})
		return err
	}
	if repair {
		var losses []client.Finding
		losses, err = openAcceptingLoss(ctx, env, check)
		findings = append(losses, findings...)
	} else {
		err = env.WithClient(ctx, cli.Offline, check)
	}
	switch problem := output.Explain(err); client.ErrorCode(err) {
	case client.CodeProfileDamaged, client.CodeJournalLost, client.CodeProfileNewer, client.CodeProfileLocked:
		return []client.Finding{{Check: "profile", Detail: problem.Message, Advice: problem.Hint}}, nil
	case output.CodeBadSettings:
		return nil, nil // checkSettings says it
	}
	return findings, err
}

func printFindings(out *output.Printer, findings []client.Finding) error {
	var failed []string
	for _, f := range findings {
		verdict := "ok"
		if !f.OK {
			verdict, failed = "FAILED", append(failed, f.Check)
		} else if f.Repaired {
			verdict = "repaired"
		}
		f.Advice = strings.Replace(f.Advice, "the doctor with repair", "`godwit doctor --repair`", 1)
		lines := []string{fmt.Sprintf("%-9s %-13s %s", verdict, f.Check, f.Detail)}
		if f.Advice != "" {
			lines = append(lines, fmt.Sprintf("%-23s hint: %s", "", f.Advice))
		}
		out.Result(struct {
			Check    string `json:"check"`
			OK       bool   `json:"ok"`
			Detail   string `json:"detail"`
			Advice   string `json:"advice,omitzero"`
			Repaired bool   `json:"repaired,omitzero"`
		}(f), lines...)
	}
	if len(failed) == 0 {
		return nil
	}
	return output.Reported(&client.Error{Code: output.CodeCheckFailed, Message: "these checks failed: " + strings.Join(failed, ", ")})
}

func checkSettings(path string) client.Finding {
	if _, problem := settings.Load(path); problem != nil {
		return client.Finding{Check: "settings", Detail: problem.Error(), Advice: "correct that line"}
	}
	return client.Finding{Check: "settings", OK: true, Detail: "no mistakes"}
}

func checkTerminal() client.Finding {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return client.Finding{Check: "terminal", OK: true, Detail: "the output is not a terminal, which only the screen needs"}
	}
	return judgeTerminal(runtime.GOOS, os.Getenv, width, height)
}

func judgeTerminal(goos string, getenv func(string) string, width, height int) client.Finding {
	const minWidth, minHeight = 30, 8
	kind := getenv("TERM")
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	f := client.Finding{Check: "terminal", Detail: strings.TrimSpace(fmt.Sprintf("%d×%d %s", width, height, kind))}
	switch unix := goos != "windows"; {
	case kind == "dumb" || unix && kind == "":
		f.Advice = "set TERM to what this terminal is, such as xterm-256color"
	case width < minWidth || height < minHeight:
		f.Advice = fmt.Sprintf("the screen needs at least %d×%d", minWidth, minHeight)
	case unix && !strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8"):
		// The terminal may well decode UTF-8 anyway, so this is no failure.
		f.OK, f.Advice = true, "if borders and ticks look garbled, set LANG to a UTF-8 locale, such as C.UTF-8"
	default:
		f.OK = true
	}
	return f
}
