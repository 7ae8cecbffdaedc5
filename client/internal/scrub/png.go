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

func cleanPNG(out, in []byte) (_ []byte, ok bool) {
	out, in = append(out, pngSignature...), in[len(pngSignature):]
	var pixels, exifSeen, profileSeen bool
	for len(in) >= pngFraming && uint64(be.Uint32(in)) <= uint64(len(in)-pngFraming) {
		end := pngFraming + int(be.Uint32(in))
		chunk, name, data := in[:end], in[4:8], in[8:end-4]
		in = in[end:]
		switch string(name) {
		case "IHDR", "CgBI", "PLTE", "tRNS", "IDAT", // pixels
			"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "mDCv", "cLLI", "cLLi", "sBIT", "bKGD", "pHYs", // colour and shape
			"acTL", "fcTL", "fdAT": // animation
			if crc32.ChecksumIEEE(chunk[4:end-4]) != be.Uint32(chunk[end-4:]) {
				return nil, false
			}
			out, pixels = append(out, chunk...), pixels || string(name) == "IDAT"
		case "iCCP":
			if !profileSeen {
				data, ok = cleanPackedProfile(data)
				if !ok {
					return nil, false
				}
				out, profileSeen = appendPNGChunk(out, "iCCP", data), true
			}
		case "eXIf":
			if !exifSeen {
				if exif := cleanExif(data); exif != nil {
					out = appendPNGChunk(out, "eXIf", exif)
				}
			}
			exifSeen = true
		case "IEND":
			return appendPNGChunk(out, "IEND", nil), pixels
		default:
			if optional := name[0]&0x20 != 0; !optional {
				return nil, false
			}
		}
	}
	return nil, false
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
