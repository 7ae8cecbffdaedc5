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
func cleanJPEG(out *Copy, in *source) (ok bool) {
	out.keep(0, 2)
	var scanned, exifSeen bool
	var profile [256][]byte // by the parts' numbers
	for at := 2; ; {
		for has(in.peek(at, 2), 0, "\xff\xff") {
			at++
		}
		header := in.peek(at, 4)
		if has(header, 0, "\xff\xd9") {
			cleanProfileIn(profile[:])
			out.write([]byte{0xff, endOfImage})
			return scanned
		}
		if len(header) < 4 || header[0] != 0xff {
			return false
		}
		marker, size := header[1], 2+int(be.Uint16(header[2:]))
		segment, end := in.peek(at, size), at+size
		if size < 4 || len(segment) < size {
			return false
		}
		data := segment[4:]
		switch {
		case marker == startOfScan:
			end, scanned = scanEnd(in, end), true
			out.keep(at, end)
		case marker >= firstFrame && marker <= lastFrame, marker > startOfScan && marker <= lastTable:
			out.keep(at, end)
		case marker == app0 && has(data, 0, "JFIF\x00") && len(data) >= 12:
			out.write(appendSegment(nil, marker, slices.Concat(data[:12], []byte{0, 0}))) // a thumbnail of 0×0
		case marker == app1 && has(data, 0, exifLabel[:5]) && len(data) > len(exifLabel) && !exifSeen:
			exifSeen = true
			if exif := cleanExif(data[len(exifLabel):]); exif != nil {
				out.write(appendSegment(nil, marker, append([]byte(exifLabel), exif...)))
			}
		case marker == app2 && has(data, 0, iccLabel) && len(data) > len(iccLabel)+2:
			if number := data[len(iccLabel)]; profile[number] == nil {
				profile[number] = out.write(segment)[4+len(iccLabel)+2:]
			}
		case marker == app14 && has(data, 0, "Adobe") && len(data) >= 12: // says whether it is RGB, YCbCr or CMYK
			out.write(appendSegment(nil, marker, data[:12]))
		case marker >= app0 && marker <= app15, marker == comment:
		default:
			return false
		}
		at = end
	}
}

// scanEnd returns where the next segment is, after the coded data at an offset.
func scanEnd(in *source, at int) int {
	for {
		data := in.peek(at, 4<<10)
		if len(data) < 2 {
			return in.size
		}
		i := bytes.IndexByte(data[:len(data)-1], 0xff)
		if i < 0 {
			at += len(data) - 1
			continue
		}
		if next := data[i+1]; next != 0 && next != 0xff && (next < firstRestart || next > lastRestart) {
			return at + i
		}
		at += i + 1
	}
}

func appendSegment(out []byte, marker byte, data []byte) []byte {
	return append(be.AppendUint16(append(out, 0xff, marker), uint16(len(data)+2)), data...)
}
