// Package scrub takes out of a picture all that is not needed to show it. It copies the parts that
// it knows to be needed, so what it has never heard of is left behind, and nothing is recompressed.
package scrub

import (
	"bytes"
	"encoding/binary"
)

var be, le = binary.BigEndian, binary.LittleEndian

// Unable says what a file is that may hold a position and cannot be cleaned, as in "a HEIC picture".
type Unable string

func (u Unable) Error() string { return string(u) }

// Clean returns a JPEG, PNG, WebP or GIF without its metadata, and content itself if that is neither
// a picture nor a video that can hold a position. For all else the error is an [Unable].
func Clean(content []byte) ([]byte, error) {
	var name string
	var clean func(out, in []byte) ([]byte, bool)
	switch {
	case has(content, 0, "\xff\xd8\xff"):
		name, clean = "JPEG", cleanJPEG
	case has(content, 0, pngSignature):
		name, clean = "PNG", cleanPNG
	case has(content, 0, "RIFF") && has(content, 8, "WEBP"):
		name, clean = "WebP", cleanWebP
	case has(content, 0, "GIF87a", "GIF89a"):
		name, clean = "GIF", cleanGIF
	default:
		if kind := otherKind(content); kind != "" {
			return nil, kind
		}
		return content, nil
	}
	const slack = 1 << 10 // for the few parts that are written anew, and may grow
	if out, ok := clean(make([]byte, 0, len(content)+slack), content); ok {
		return out, nil
	}
	return nil, Unable("a damaged " + name + " picture")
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
