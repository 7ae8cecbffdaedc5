package console

import (
	"io"

	"github.com/godwit-im/godwit/internal/inert"
)

// Interject says a line from another goroutine, while the one that talks may be held up.
func (c *Console) Interject(line string) {
	_, _ = io.WriteString(c.out, inert.Line(line)+"\n") // the next Say fails too
}
