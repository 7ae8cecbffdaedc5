package scrub

import (
	"bytes"
	"io"
)

// source reads a file through a window, so that its many small parts cost few reads.
type source struct {
	file   io.ReaderAt
	size   int
	window []byte
	start  int
	// err is the first failure. After it, the file seems to have ended.
	err error
}

// windowSize is more than any segment of a JPEG.
const windowSize = 128 << 10

// peek returns n bytes from an offset on, or as many as there are. They last until the next call.
func (in *source) peek(at, n int) []byte {
	n = min(n, in.size-at)
	if n <= 0 || in.err != nil {
		return nil
	}
	if at < in.start || at+n > in.start+len(in.window) {
		size := min(max(n, windowSize), in.size-at)
		if cap(in.window) < size {
			in.window = make([]byte, size)
		}
		in.window, in.start = in.window[:size], at
		_, in.err = io.ReadFull(io.NewSectionReader(in.file, int64(at), int64(size)), in.window)
		if in.err != nil {
			return nil
		}
	}
	return in.window[at-in.start:][:n:n]
}

// Copy is a file as it is to be sent. It holds only what is written anew, and reads the rest from the file.
type Copy struct {
	file   io.ReaderAt
	pieces []piece
	size   int
	// held is about how much memory the pieces take.
	held int
}

// piece is text or, without that, a span of the file.
type piece struct {
	text       []byte
	start, end int
}

const (
	pieceSize = 40
	// maxHeld has room for the largest colour profile, or for over 100,000 frames.
	maxHeld = maxProfileSize + 1<<20
)

// Whole returns a file as it is.
func Whole(file io.ReaderAt, size int64) *Copy {
	whole := &Copy{file: file}
	whole.keep(0, int(size))
	return whole
}

// keep adds a span of the file.
func (out *Copy) keep(start, end int) {
	out.size += end - start
	if n := len(out.pieces); n > 0 && out.pieces[n-1].text == nil && out.pieces[n-1].end == start {
		out.pieces[n-1].end = end
		return
	}
	out.add(piece{start: start, end: end})
}

// write adds a copy of text, and returns that to be amended.
func (out *Copy) write(text []byte) []byte {
	text = bytes.Clone(text)
	out.size += len(text)
	out.add(piece{text: text})
	return text
}

func (out *Copy) add(p piece) {
	out.held += pieceSize + len(p.text)
	if out.held <= maxHeld {
		out.pieces = append(out.pieces, p)
	}
}

// Size returns how many bytes the copy has.
func (out *Copy) Size() int64 { return int64(out.size) }

// Reader reads the copy from its start. If the file has become shorter, so is what it reads.
func (out *Copy) Reader() io.Reader {
	return &reader{file: out.file, left: out.pieces, piece: new(bytes.Reader)}
}

type reader struct {
	file  io.ReaderAt
	left  []piece
	piece io.Reader
}

func (r *reader) Read(p []byte) (int, error) {
	for {
		n, err := r.piece.Read(p)
		if n > 0 && err == io.EOF {
			return n, nil
		} else if err != io.EOF || len(r.left) == 0 {
			return n, err
		}
		next := r.left[0]
		r.left, r.piece = r.left[1:], bytes.NewReader(next.text)
		if next.text == nil {
			r.piece = io.NewSectionReader(r.file, int64(next.start), int64(next.end-next.start))
		}
	}
}
