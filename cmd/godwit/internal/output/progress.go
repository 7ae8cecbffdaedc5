package output

import (
	"fmt"

	"github.com/godwit-im/godwit/internal/inert"
)

const eraseLine = "\r\x1b[K"

// Progress shows how far something has got, on a line that the next output replaces. It prints
// nothing unless Err is a terminal.
func (p *Printer) Progress(what string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := inert.Line(what)
	if total > 0 {
		line = fmt.Sprintf("%3d%% %s", min(done, total)*100/total, line)
	}
	if p.Terminal && line != p.progress {
		p.progress = line
		fmt.Fprint(p.Err, eraseLine+line)
	}
}

// endProgress needs p.mu.
func (p *Printer) endProgress() {
	if p.progress != "" {
		p.progress = ""
		fmt.Fprint(p.Err, eraseLine)
	}
}
