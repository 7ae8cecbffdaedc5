// Package output prints results, advice and errors, as plain text or as JSON, and decides the exit code.
package output

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rivo/uniseg"

	"github.com/godwit-im/godwit/internal/inert"
)

// Printer writes results to Out and everything else to Err. All plain text is made inert on its
// way; JSON keeps the original, escaped. It is safe for concurrent use.
type Printer struct {
	Out, Err io.Writer
	JSON     bool
	// Terminal says that Err is one that can redraw a line.
	Terminal bool

	mu       sync.Mutex
	failed   error
	progress string // the line on the terminal now
}

// Result prints record as one line of JSON, or else one plain line for each of lines.
func (p *Printer) Result(record any, lines ...string) {
	if p.JSON {
		p.record(record)
		return
	}
	for _, line := range lines {
		p.write(inert.Line(line))
	}
}

// Resultf is [Printer.Result] with one formatted line.
func (p *Printer) Resultf(record any, format string, args ...any) {
	p.Result(record, fmt.Sprintf(format, args...))
}

// Row is one item of a list: its JSON record, and its plain columns.
type Row struct {
	Record any
	Cells  []string
}

// List prints one line for each row, with the columns aligned. Of an empty list, plain output says
// so on Err.
func (p *Printer) List(rows []Row, empty string) {
	if len(rows) == 0 && !p.JSON {
		p.Advise("%s", empty)
	}
	// One very long name must not push every other row off the screen.
	const widestColumn = 56
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], min(width(cell), widestColumn))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.Cells {
			if widths[i] > 0 {
				line.WriteString(cell + strings.Repeat(" ", max(widths[i]-width(cell), 0)+2))
			}
		}
		p.Result(row.Record, strings.TrimRight(line.String(), " "))
	}
}

func width(cell string) int { return uniseg.StringWidth(inert.Line(cell)) }

// Advise prints a line of progress or advice.
func (p *Printer) Advise(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endProgress()
	fmt.Fprintln(p.Err, inert.Line(fmt.Sprintf(format, args...)))
}

// Failed returns the first error in writing a result.
func (p *Printer) Failed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.failed
}

func (p *Printer) record(record any) {
	data, err := json.Marshal(record, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err) // records are plain structs
	}
	p.write(inert.JSON(string(data)))
}

func (p *Printer) write(line string) { _, _ = p.Write([]byte(line + "\n")) }

// Write passes on a result that is formatted, and safe for a terminal, already.
func (p *Printer) Write(data []byte) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endProgress()
	if p.failed == nil {
		n, p.failed = p.Out.Write(data)
	}
	return n, p.failed
}
