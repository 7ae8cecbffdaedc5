package scrub

import (
	"bytes"
	"slices"
)

// JPEG's markers.
const (
	firstFrame, lastFrame     = 0xc0, 0xcf // frame headers, and the tables of their coding
	firstRestart, lastRestart = 0xd0, 0xd7
	endOfImage                = 0xd9
	startOfScan               = 0xda
	lastTable                 = 0xdf // from the scan's header to here, all describe the pixels
	app0, app1, app2, app14   = 0xe0, 0xe1, 0xe2, 0xee
	app15                     = 0xef
	comment                   = 0xfe
)

const (
	exifLabel = "Exif\x00\x00"
	iccLabel  = "ICC_PROFILE\x00" // followed by the part's number, and their count
)

// cleanJPEG stops at the first picture's end. Previews, gain maps and motion photos come after that.
func cleanJPEG(out, in []byte) (_ []byte, ok bool) {
	out, in = append(out, in[:2]...), in[2:]
	var scanned, exifSeen bool
	var profile [256]span // by the parts' numbers
	for {
		for has(in, 0, "\xff\xff") {
			in = in[1:]
		}
		if has(in, 0, "\xff\xd9") {
			cleanProfileAt(out, profile[:])
			return append(out, 0xff, endOfImage), scanned
		}
		if len(in) < 4 || in[0] != 0xff {
			return nil, false
		}
		marker, end := in[1], 2+int(be.Uint16(in[2:]))
		if end < 4 || end > len(in) {
			return nil, false
		}
		data := in[4:end]
		switch {
		case marker == startOfScan:
			end, scanned = end+scanSize(in[end:]), true
			out = append(out, in[:end]...)
		case marker >= firstFrame && marker <= lastFrame, marker > startOfScan && marker <= lastTable:
			out = append(out, in[:end]...)
		case marker == app0 && has(data, 0, "JFIF\x00") && len(data) >= 12:
			out = appendSegment(out, marker, slices.Concat(data[:12], []byte{0, 0})) // a thumbnail of 0×0
		case marker == app1 && has(data, 0, exifLabel[:5]) && len(data) > len(exifLabel) && !exifSeen:
			exifSeen = true
			if exif := cleanExif(data[len(exifLabel):]); exif != nil {
				out = appendSegment(out, marker, append([]byte(exifLabel), exif...))
			}
		case marker == app2 && has(data, 0, iccLabel) && len(data) > len(iccLabel)+2:
			if part := &profile[data[len(iccLabel)]]; part.end == 0 {
				out = append(out, in[:end]...)
				*part = span{len(out) - len(data) + len(iccLabel) + 2, len(out)}
			}
		case marker == app14 && has(data, 0, "Adobe") && len(data) >= 12: // says whether it is RGB, YCbCr or CMYK
			out = appendSegment(out, marker, data[:12])
		case marker >= app0 && marker <= app15, marker == comment:
		default:
			return nil, false
		}
		in = in[end:]
	}
}

// scanSize returns how much coded data comes before the next segment.
func scanSize(in []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexByte(in[at:], 0xff)
		at += i
		if i < 0 || at+1 == len(in) {
			return len(in)
		}
		if next := in[at+1]; next != 0 && next != 0xff && (next < firstRestart || next > lastRestart) {
			return at
		}
	}
}

func appendSegment(out []byte, marker byte, data []byte) []byte {
	return append(be.AppendUint16(append(out, 0xff, marker), uint16(len(data)+2)), data...)
}
