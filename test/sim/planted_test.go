package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "build the product with bugs planted in it, and demand that each is found")

type substitution struct{ file, old, new string }

// bugs are planted through the compiler's overlay, so the product has no switch for them. check
// is a pattern for the one that must fail.
var bugs = []struct {
	name, check string
	edits       []substitution
}{
	{"a message is sealed again when unanswered, and not de-duplicated", "doubled", []substitution{
		{"client/internal/outbox/state.go", "return SubmissionUnknown, sent", "return Queued, sent"},
		{"client/internal/direct/receive.go", "cmp.Or(godwitID, string(wire))", "cmp.Or(string(wire), godwitID)"},
	}},
	{"a group's position is committed apart from its messages", "(?:lost|disagreement)", []substitution{
		{"client/internal/groups/read.go", "\tretention := time.Duration(", `
			if n := len(b.events); n > 0 {
				if _, err := v.edit(v.id, func(u *update) { u.Next = b.events[n-1].Sequence + 1 }); err != nil {
					return g, false, err
				}
			}
			retention := time.Duration(`},
	}},
	{"reading does not lower the unread count", "unread", []substitution{
		{"client/internal/history/unread.go", "chat.count(tx, -read, -mentions)", "chat.count(tx, 0, -mentions)"},
	}},
	{"no answer is taken for a refusal", "not sent", []substitution{
		{"client/internal/outbox/state.go", "ev.Kind = NoAnswer", "ev.Kind = Refused"},
	}},
	{"the outbox sends the newest message first", "reordered", []substitution{
		{"client/internal/outbox/store.go", "Then(1, e.Number)", "Then(1, ^e.Number)"},
	}},
	{"a message that is refused in the middle of a window is overtaken", "overtaken", []substitution{
		{"client/internal/outbox/advance.go", "step.wait = max(", "if i > 0 && ev.Wait > 0 {\nPostpone(tx, e)\n}\nstep.wait = max("},
	}},
	{"a group's message that is refused in the middle of a window is overtaken", "reordered", []substitution{
		{"client/internal/outbox/advance.go", "step.wait = max(", "if i > 0 && ev.Kind == Held && events[i-1].Kind == Delivered && e.Kind == \"group\" {\nPostpone(tx, e)\n}\nstep.wait = max("},
	}},
	{"the rest of a window whose retry is refused goes back to the queue", "not sent", []substitution{
		{"client/internal/outbox/advance.go", "var rest Event", "rest := Event{Kind: Undelivered}"},
	}},
	{"a relay takes the lost answer to a window for a refusal", "not sent", []substitution{
		{"relay/internal/mail/lane.go", "case refusal != nil:\n", `case refusal == nil && len(w) > 1:
			answers = verdicts{protocol.Errorf(protocol.Forbidden, "")}
			case refusal != nil:
			`},
	}},
	{"an acceptance is not repeated", "stuck", []substitution{
		{"client/internal/contacts/pair.go", "case repeatDue:\n\t\tif p.Unconfirmed {", "case repeatDue:\n\t\tif false {"},
	}},
	{"a device does not tell its siblings what it has", "lost", []substitution{
		{"client/internal/gaps/tell.go", "if a.Through == head {", "if a.Through <= head {"},
	}},
	{"a member does not see that its group's host has gone back", "stuck", []substitution{
		{"client/internal/groups/read.go", "\tif wentBack {", "\tif false && wentBack {"},
	}},
	{"a member who has left a room is brought back", "admitted twice", []substitution{
		{"client/internal/teams/member.go", "case last.Membership <= team", "case gone || last.Membership <= team"},
	}},
	{"a removal from a team does not reach its rooms", "out of step", []substitution{
		{"client/internal/teams/admin.go", `Role == "" && mayExpel(a)`, `Role == "" && mayExpel(a) && false`},
		{"client/internal/teams/actions.go", `case names != "":`, `case false:`},
	}},
	{"anybody with the link to a successor is let in", "let in", []substitution{
		{"client/internal/groups/moves.go", "RawMove != nil:\n\t\treturn TurnDown", "RawMove != nil:\n\t\treturn LetIn"},
	}},
	{"a member writes in a room that still has somebody who left the team", "leaked", []substitution{
		{"client/internal/teams/member.go", "was && team.Chain", "was && false && team.Chain"},
	}},
	{"a request for a group's keys is never answered", "(?:no key|stuck)", []substitution{
		{"client/internal/groupratchet/answering.go", "g.self.DeviceID {\n\t\trequests.Put(", "g.self.DeviceID {\n\t\tfunc(*profile.Tx, profile.Key, want) {}("},
	}},
	{"a group's messages are written in the standard form", "bare", []substitution{
		{"client/internal/groups/carrier.go", "err == nil && chain != nil", "err == nil && chain != nil && false"},
	}},
}

func TestPlantedBugsAreFound(t *testing.T) {
	if !*plant {
		t.Skip("it builds the product once for each bug, so it runs only with -plant")
	}
	for _, bug := range bugs {
		t.Run(bug.name, func(t *testing.T) {
			edited := overlay(t, bug.edits)
			wanted := regexp.MustCompile(`(?s)(?:FAIL: \w+/(\S+) [^\n]*\n[^\n]*the story|(seed \d+)) failed:.*?\s(` + bug.check + `: [^\n]*)`)
			without := ""
			if bug.check == "doubled" { // with that bug an edit or a deletion misses its message first
				without = "edit,delete"
			}
			var out []byte
			for _, tests := range []string{"TestStoriesOf", "TestSeeds$"} {
				out, _ = exec.Command("go", "test", "-overlay", edited, "-vet=off", "-count=1", "-failfast", "-run="+tests, ".", "-seeds=500", "-without="+without).CombinedOutput()
				if found := wanted.FindSubmatch(out); found != nil {
					t.Logf("found by %s%s: %s", found[1], found[2], found[3])
					return
				}
			}
			t.Fatalf("no story and no seed failed the check %q:\n%s", bug.check, out)
		})
	}
}

// overlay returns the file that has the compiler see the edits.
func overlay(t *testing.T, edits []substitution) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, replace := t.TempDir(), map[string]string{}
	for i, edit := range edits {
		path, err := filepath.Abs(filepath.Join("..", "..", edit.file))
		must(err)
		source, err := os.ReadFile(path)
		must(err)
		if n := strings.Count(string(source), edit.old); n != 1 {
			t.Fatalf("%s has %q %d times, so the bug needs another place", edit.file, edit.old, n)
		}
		replace[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		must(os.WriteFile(replace[path], []byte(strings.Replace(string(source), edit.old, edit.new, 1)), 0o600))
	}
	data, err := json.Marshal(map[string]any{"Replace": replace})
	must(err)
	must(os.WriteFile(filepath.Join(dir, "overlay.json"), data, 0o600))
	return filepath.Join(dir, "overlay.json")
}
