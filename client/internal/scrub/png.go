package scrub

import (
	"bytes"
	"compress/zlib"
	"hash/crc32"
	"io"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	pngFraming   = 12 // a chunk's length, name and checksum
)

func cleanPNG(out *Copy, in *source) (ok bool) {
	out.keep(0, len(pngSignature))
	var pixels, exifSeen, profileSeen bool
	for at := len(pngSignature); ; {
		header := in.peek(at, pngFraming)
		if len(header) < pngFraming || uint64(be.Uint32(header)) > uint64(in.size-at-pngFraming) {
			return false
		}
		name, size := string(header[4:8]), int(be.Uint32(header))
		data, end := at+8, at+pngFraming+size
		switch name {
		case "IHDR", "CgBI", "PLTE", "tRNS", "IDAT", // pixels
			"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "mDCv", "cLLI", "cLLi", "sBIT", "bKGD", "pHYs", // colour and shape
			"acTL", "fcTL", "fdAT": // animation
			if !checksumFollows(in, at+4, end-4) {
				return false
			}
			out.keep(at, end)
			pixels = pixels || name == "IDAT"
		case "iCCP":
			if !profileSeen {
				profile, ok := cleanPackedProfile(in.peek(data, min(size, maxProfileSize)))
				if !ok {
					return false
				}
				out.write(appendPNGChunk(nil, name, profile))
			}
			profileSeen = true
		case "eXIf":
			if !exifSeen {
				if exif := cleanExif(in.peek(data, min(size, maxExifSize))); exif != nil {
					out.write(appendPNGChunk(nil, name, exif))
				}
			}
			exifSeen = true
		case "IEND":
			out.write(appendPNGChunk(nil, name, nil))
			return pixels
		default:
			if optional := name[0]&0x20 != 0; !optional {
				return false
			}
		}
		at = end
	}
}

// checksumFollows reports whether a span of the file has its checksum after it.
func checksumFollows(in *source, start, end int) bool {
	var sum uint32
	for at := start; at < end; at += windowSize {
		sum = crc32.Update(sum, crc32.IEEETable, in.peek(at, min(windowSize, end-at)))
	}
	return bytes.Equal(in.peek(end, 4), be.AppendUint32(nil, sum))
}

// cleanPackedProfile cleans an iCCP chunk: a name, a zero, the method and the compressed profile.
func cleanPackedProfile(data []byte) (_ []byte, ok bool) {
	_, packed, _ := bytes.Cut(data, []byte{0, 0})
	unpacked, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, false
	}
	profile, err := io.ReadAll(io.LimitReader(unpacked, maxProfileSize+1))
	if err != nil || len(profile) > maxProfileSize {
		return nil, false
	}
	if !cleanProfile(profile) {
		return data, true
	}
	out := bytes.NewBufferString("ICC profile\x00\x00")
	w := zlib.NewWriter(out)
	_, _ = w.Write(profile) // Close has the error
	err = w.Close()
	return out.Bytes(), err == nil
}

func appendPNGChunk(out []byte, name string, data []byte) []byte {
	out = be.AppendUint32(out, uint32(len(data)))
	start := len(out)
	out = append(append(out, name...), data...)
	return be.AppendUint32(out, crc32.ChecksumIEEE(out[start:]))
}
