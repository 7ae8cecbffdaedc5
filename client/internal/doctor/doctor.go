// Package doctor examines a profile and its account's state, and says what to do about each fault.
//
// What it says is meant to be pasted into a bug report. So it holds counts, dates, table names and
// relay IDs, and never a key, a person's name or a word of a message.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/alerts"
	"github.com/godwit-im/godwit/client/internal/audit"
	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/core"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/homes"
	"github.com/godwit-im/godwit/client/internal/hosthealth"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/ownrelay"
	"github.com/godwit-im/godwit/client/internal/ratchet"
	"github.com/godwit-im/godwit/client/internal/rollback"
	"github.com/godwit-im/godwit/client/internal/unreached"
	"github.com/godwit-im/godwit/storage/profile"
)

// Finding is the outcome of one check. Package client documents it.
type Finding struct {
	Check          string
	OK             bool
	Detail, Advice string
	Repaired       bool
}

const (
	runRepair = "run the doctor with repair"
	startOver = "make a backup if that still works, and restore it, or your last one, in a new profile"
)

func good(check, format string, args ...any) Finding {
	return Finding{Check: check, OK: true, Detail: fmt.Sprintf(format, args...)}
}

func bad(check, advice, format string, args ...any) Finding {
	return Finding{Check: check, Detail: fmt.Sprintf(format, args...), Advice: advice}
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Doctor holds the parts that are examined.
type Doctor struct {
	*core.Core
	Book      *contacts.Book
	Machine   *account.Machine
	Own       *ownrelay.Relay
	Ratchet   *ratchet.Ratchet
	Rollback  *rollback.Recovery
	Unreached *unreached.Tracker
	Health    *hosthealth.Monitor
	Closer    *homes.Closer

	NotifyCommand *alerts.Command
}

// exam is one run of the doctor.
type exam struct {
	Doctor
	repair bool
}

// Examine runs every check. timeout bounds those that need the relay. Only the end of ctx is an error.
func (d Doctor) Examine(ctx context.Context, repair bool, timeout time.Duration) ([]Finding, error) {
	x := exam{d, repair}
	findings := []Finding{
		x.keys(), x.records(ctx),
		x.derived(ctx, "indexes", "every message, chat, name and outbox entry is indexed", slices.Concat(history.IndexRules(), history.ListRules(), d.Book.Rules(), d.Outbox.Rules())),
		x.derived(ctx, "unread", "the counts agree with the messages", history.UnreadRules()),
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	findings = append(append(findings, x.home(timed)...), x.secrecy(), x.outbox(), x.reach(timed), x.contacts(ctx))
	hostsTimed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	findings = append(findings, x.hosts(hostsTimed)...)
	if err := d.Own.SealRelay(); err != nil {
		findings = append(findings, bad("keys", "make room on the disk if it is full, and run `godwit doctor --repair`", "the embedded relay's data is not encrypted: %v", err))
	}
	if problem, _ := profile.Read(d.Store, d.NotifyCommand.Problem); problem != "" {
		findings = append(findings, bad("notifications", "mend the settings file, or the program that it names", "%s", problem))
	}
	return findings, ctx.Err()
}

// fixable is the finding for a fault that repair mends, or has mended.
func (x exam) fixable(check, detail string) Finding {
	if x.repair {
		return Finding{Check: check, OK: true, Detail: detail + "; repaired", Repaired: true}
	}
	return bad(check, runRepair, "%s", detail)
}

func (x exam) keys() Finding {
	const check = "keys"
	sound, err := x.Store.CheckKeyFile(x.repair)
	exposed, failure := x.Store.Exposed(x.repair)
	rekeying, _ := profile.Read(x.Store, x.Store.Rekeying) // the next check reports a store that fails
	switch {
	case !sound && !x.repair:
		return bad(check, runRepair+" now, before this Godwit stops", "the key file is missing or damaged, so the profile would not open again")
	case errors.Join(err, failure) != nil:
		return bad(check, "check the folder's owner and the free space", "%v", errors.Join(err, failure))
	case !sound:
		return x.fixable(check, "the key file was missing or damaged")
	case exposed != nil:
		return x.fixable(check, "other users of this computer have access to "+strings.Join(exposed, " and "))
	case rekeying != nil && rekeying.Err != nil:
		return bad(check, "mend that, and run `godwit sync`", "re-encrypting under a new key is held up at %d%%: %v", rekeying.Percent, rekeying.Err)
	case rekeying != nil:
		return good(check, "re-encrypting under a new key: %d%%; `godwit sync` goes on with it", rekeying.Percent)
	}
	return good(check, "guarded by %s", map[profile.Protection]string{
		profile.ByPassphrase: "a passphrase", profile.ByKeyring: "the OS keyring", profile.ByFileMode: "the key file's permissions alone",
	}[x.Store.Protection()])
}

// records finds what does not decrypt. Repair drops such a record if it is derived, and also a
// message, which would keep its chat from opening and a backup from bringing it back.
func (x exam) records(ctx context.Context) Finding {
	const check = "profile"
	byTable := map[string]int{}
	var messages, secrets, lost int
	total, err := x.Store.Verify(ctx, func(record profile.Unreadable) error {
		byTable[record.Table]++
		switch {
		case history.HoldsMessages(record.Table):
			messages++
		case strings.HasPrefix(record.Table, profile.SecretPrefix): // their keys have been destroyed since this copy was made
			secrets++
		case !history.Derived(record.Table) && !contacts.Derived(record.Table) && !outbox.Derived(record.Table):
			lost++
			return nil
		}
		if !x.repair {
			return nil
		}
		return x.Store.Update(func(tx *profile.Tx) error {
			history.Discard(tx, record)
			return nil
		})
	})
	var tables []string
	for _, table := range slices.Sorted(maps.Keys(byTable)) {
		tables = append(tables, fmt.Sprintf("%d in %+q", byTable[table], table))
	}
	detail := "unreadable records: " + strings.Join(tables, ", ")
	switch {
	case err != nil:
		return bad(check, startOver, "%v", err)
	case tables == nil:
		return good(check, "all %d records decrypt, and the file is sound", total)
	case lost > 0:
		return bad(check, "put back a copy of the profile's folder, or recover with your last backup in a new profile", "%s", detail)
	}
	finding := x.fixable(check, detail)
	if secrets > 0 && x.repair {
		x.Ratchet.StartOver()
		if err := x.Rollback.WentBack(); err != nil {
			return bad(check, "check the free space, and try again", "%v", err)
		}
	}
	if messages > 0 && x.repair {
		finding.Advice = "restore a backup to get back the " + count(messages, "message that was", "messages that were") + " dropped"
	} else if messages > 0 {
		finding.Advice += ", which drops the unreadable messages; then restore a backup to get them back"
	}
	return finding
}

func (x exam) derived(ctx context.Context, check, sound string, rules []audit.Rule) Finding {
	switch faults, err := audit.Run(ctx, x.Store, rules, x.repair); {
	case errors.Is(err, profile.ErrDamaged):
		return bad(check, "see to the profile first", "not checked, as %v", err)
	case err != nil:
		return bad(check, "check the free space, and try again", "not checked: %v", err)
	case faults > 0:
		return x.fixable(check, count(faults, "entry", "entries")+" wrong or missing")
	}
	return good(check, "%s", sound)
}

// stuckAfter is how long something may wait in the outbox before that is a finding.
const stuckAfter = time.Hour

func (x exam) outbox() Finding {
	const check = "outbox"
	list, err := profile.Read(x.Store, outbox.List)
	var waiting, stuck, failed int
	for _, e := range list {
		switch {
		case e.Quiet:
		case e.State == outbox.Failed:
			failed++
		case x.Now().Sub(e.QueuedAt) > stuckAfter:
			stuck++
		default:
			waiting++
		}
	}
	switch {
	case err != nil:
		return bad(check, "see to the profile first", "not checked, as %v", err)
	case failed+stuck > 0:
		return bad(check, "the outbox gives each one's reason; retry or cancel them there", "%d failed, and %d waiting for over an hour", failed, stuck)
	case waiting > 0:
		return good(check, "%d on the way, and none stuck or failed", waiting)
	}
	return good(check, "nothing is waiting")
}
