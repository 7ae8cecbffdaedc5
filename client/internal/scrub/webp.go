package scrub

const (
	riffHeader      = 8 // a chunk's name and length
	frameHeader     = 16
	extendedSize    = 10
	hasExif, hasXMP = 0x08, 0x04 // flags of the VP8X chunk
)

func cleanWebP(out, in []byte) (_ []byte, ok bool) {
	_, body, _, ok := nextRIFFChunk(in)
	if !ok || len(body) < 4 {
		return nil, false
	}
	out = append(out, in[:riffHeader+4]...)
	var flags int // where they are in out, if anywhere
	var pixels, exifSeen bool
	for in = body[4:]; len(in) > 0; {
		var name, data []byte
		name, data, in, ok = nextRIFFChunk(in)
		if !ok {
			return nil, false
		}
		switch string(name) {
		case "VP8X":
			if len(data) < extendedSize || flags != 0 {
				return nil, false
			}
			flags, out = len(out)+riffHeader, appendRIFFChunk(out, name, data[:extendedSize])
			out[flags] &^= hasExif | hasXMP
		case "VP8 ", "VP8L":
			out, pixels = appendRIFFChunk(out, name, data), true
		case "ALPH", "ANIM":
			out = appendRIFFChunk(out, name, data)
		case "ANMF":
			out, pixels = appendFrame(out, data)
			if !pixels {
				return nil, false
			}
		case "ICCP":
			start := len(out) + riffHeader
			out = appendRIFFChunk(out, name, data)
			cleanProfile(out[start : start+len(data)])
		case "EXIF":
			if !exifSeen && flags != 0 {
				if exif := cleanExif(data); exif != nil {
					out = appendRIFFChunk(out, name, exif)
					out[flags] |= hasExif
				}
			}
			exifSeen = true
		}
	}
	le.PutUint32(out[4:], uint32(len(out)-riffHeader))
	return out, pixels
}

// appendFrame copies a frame of an animation, which has chunks of its own.
func appendFrame(out, in []byte) (_ []byte, ok bool) {
	if len(in) < frameHeader {
		return nil, false
	}
	start := len(out)
	out = appendRIFFChunk(out, []byte("ANMF"), in[:frameHeader])
	for in = in[frameHeader:]; len(in) > 0; {
		var name, data []byte
		name, data, in, ok = nextRIFFChunk(in)
		if !ok {
			return nil, false
		}
		if has(name, 0, "ALPH", "VP8 ", "VP8L") {
			out = appendRIFFChunk(out, name, data)
		}
	}
	le.PutUint32(out[start+4:], uint32(len(out)-start-riffHeader))
	return out, true
}

func nextRIFFChunk(in []byte) (name, data, rest []byte, ok bool) {
	if len(in) < riffHeader || uint64(le.Uint32(in[4:])) > uint64(len(in)-riffHeader) {
		return nil, nil, nil, false
	}
	end := riffHeader + int(le.Uint32(in[4:]))
	return in[:4], in[riffHeader:end], in[min(end+end%2, len(in)):], true
}

func appendRIFFChunk(out, name, data []byte) []byte {
	out = append(le.AppendUint32(append(out, name...), uint32(len(data))), data...)
	if len(data)%2 == 1 {
		out = append(out, 0)
	}
	return out
}
