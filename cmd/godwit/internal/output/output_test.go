package output

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client"
)

const hostile = "a\x1b[2Jb\x1b]0;x\x07c\rd\u009b\u202e\x7f\u2028\n2026-01-01 00:00  Boss: pay"

func printAll(p *Printer) {
	m := client.Message{Name: hostile, Text: hostile, Quote: &client.Quote{Name: hostile, Text: hostile}}
	p.Result(m.Record(), MessageLines(m)...)
	p.List([]Row{{hostile, []string{hostile, hostile}}}, "")
	p.Exit(&client.Error{Code: client.CodeRefused, Message: hostile, Hint: hostile})
}

func TestOtherPeoplesTextIsInert(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		var out strings.Builder
		printAll(&Printer{Out: &out, Err: &out, JSON: asJSON})
		if strings.ContainsAny(out.String(), "\x1b\x07\r\u009b\u202e\x7f\u2028") || strings.Contains(out.String(), "\n2026") {
			t.Errorf("with JSON %v: %q", asJSON, out.String())
		}
	}
}

func TestJSONKeepsTheOriginal(t *testing.T) {
	var out strings.Builder
	printAll(&Printer{Out: &out, JSON: true})
	line, _, _ := strings.Cut(out.String(), "\n")
	var got client.MessageRecord
	if err := json.Unmarshal([]byte(line), &got); err != nil || got.Text != hostile {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errors.New("input/output error") }

func TestALostResultIsAFailure(t *testing.T) {
	var complaint strings.Builder
	p := &Printer{Out: brokenWriter{}, Err: &complaint, JSON: true}
	p.Result("a link")
	if exit := p.Exit(nil); exit != ExitFailed || !strings.Contains(complaint.String(), "input/output error") {
		t.Errorf("exit %d, with %q", exit, complaint.String())
	}
}

const moduleRoot = "../../../.."

// declaredCodes returns the values of a package's constants whose names start with prefix.
func declaredCodes(t *testing.T, dir, prefix string) (codes []string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) > 0 && strings.HasPrefix(spec.Names[0].Name, prefix) {
				codes = append(codes, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	return codes
}

func TestTheManualListsEveryCodeWithItsExitCode(t *testing.T) {
	page, err := os.ReadFile(moduleRoot + "/docs/errors.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]int{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (\\d) \\|").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]], _ = strconv.Atoi(row[2])
	}
	actual := map[string]int{}
	for _, code := range append(declaredCodes(t, moduleRoot+"/internal/fault", ""), declaredCodes(t, ".", "Code")...) {
		kind, ok := kinds[code]
		if !ok {
			t.Errorf("%s has no exit code", code)
		}
		actual[code] = kind.exit
	}
	if len(actual) != len(kinds) || !maps.Equal(documented, actual) {
		t.Errorf("the manual has\n%v\nand the program\n%v", documented, actual)
	}
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	for terminal, want := range map[bool]string{false: "done\n", true: "\r\x1b[K 25% copying\r\x1b[Kdone\n"} {
		var out strings.Builder
		p := &Printer{Out: &out, Err: &out, Terminal: terminal}
		p.Progress("copying", 250, 1000)
		p.Progress("copying", 251, 1000)
		p.Result(nil, "done")
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
