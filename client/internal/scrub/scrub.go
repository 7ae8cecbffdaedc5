// Package scrub takes out of a picture all that is not needed to show it. It copies the parts that
// it knows to be needed, so what it has never heard of is left behind, and nothing is recompressed.
package scrub

import (
	"bytes"
	"encoding/binary"
	"io"
)

var be, le = binary.BigEndian, binary.LittleEndian

// Unable says what a file is that may hold a position and cannot be cleaned, as in "a HEIC picture".
type Unable string

func (u Unable) Error() string { return string(u) }

// headSize is enough to tell every kind of file.
const headSize = 4 << 10

// IsPicture reports whether [Clean] takes a file that starts so apart.
func IsPicture(head []byte) bool {
	_, clean := cleanerOf(head)
	return clean != nil
}

func cleanerOf(head []byte) (name string, clean func(*Copy, *source) (ok bool)) {
	switch {
	case has(head, 0, "\xff\xd8\xff"):
		return "JPEG", cleanJPEG
	case has(head, 0, pngSignature):
		return "PNG", cleanPNG
	case has(head, 0, "RIFF") && has(head, 8, "WEBP"):
		return "WebP", cleanWebP
	case has(head, 0, "GIF87a", "GIF89a"):
		return "GIF", cleanGIF
	}
	return "", nil
}

// Clean returns a JPEG, PNG, WebP or GIF without its metadata, and the whole file if that is neither
// a picture nor a video that can hold a position. For all else the error is an [Unable]. A picture
// must not change until the copy has been read.
func Clean(file io.ReaderAt, size int64) (*Copy, error) {
	in, out := &source{file: file, size: int(size)}, &Copy{file: file}
	head := in.peek(0, headSize)
	name, clean := cleanerOf(head)
	if clean == nil {
		if kind := otherKind(head); kind != "" {
			return nil, kind
		}
		return Whole(file, size), in.err
	}
	switch ok := clean(out, in); {
	case in.err != nil:
		return nil, in.err
	case !ok || out.held > maxHeld:
		return nil, Unable("a damaged " + name + " picture")
	}
	return out, nil
}

// has reports whether one of the texts stands at an offset.
func has(data []byte, offset int, texts ...string) bool {
	for _, text := range texts {
		if offset <= len(data) && bytes.HasPrefix(data[offset:], []byte(text)) {
			return true
		}
	}
	return false
}
