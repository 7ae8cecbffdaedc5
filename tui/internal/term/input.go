package term

import (
	"bytes"
	"os"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/cancelreader"
)

// readInput decodes what arrives on in and hands it to deliver until stop is
// called. It calls gone if the terminal goes away first.
func readInput(in *os.File, deliver func([]tea.Msg), gone func()) (stop func(), err error) {
	reader, err := cancelreader.NewReader(in)
	if err != nil {
		return nil, err
	}
	var stopped atomic.Bool
	chunks, done := make(chan []byte), make(chan struct{})
	go func() {
		defer close(chunks)
		buf := make([]byte, 32<<10)
		for {
			n, err := reader.Read(buf)
			if err != nil {
				return
			}
			chunks <- bytes.Clone(buf[:n])
		}
	}()
	go func() {
		defer close(done)
		decodeChunks(chunks, deliver)
		if !stopped.Load() {
			gone()
		}
	}()
	return func() {
		stopped.Store(true)
		if reader.Cancel() {
			<-done
		}
		reader.Close()
	}, nil
}

// decodeChunks delivers a single key at once, and holds anything that may be
// only the start of something until the input has been quiet for a moment.
func decodeChunks(chunks <-chan []byte, deliver func([]tea.Msg)) {
	var d decoder
	var quiet <-chan time.Time
	for {
		select {
		case chunk, ok := <-chunks:
			if !ok {
				return
			}
			d.feed(chunk)
			if wait := d.patience(); wait > 0 {
				quiet = time.After(wait)
				continue
			}
		case <-quiet:
		}
		quiet = nil
		if events := d.flush(); len(events) > 0 {
			deliver(events)
		}
	}
}
