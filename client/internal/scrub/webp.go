package scrub

const (
	riffHeader      = 8 // a chunk's name and length
	frameHeader     = 16
	extendedSize    = 10
	hasExif, hasXMP = 0x08, 0x04 // flags of the VP8X chunk
)

// riffChunk is where a chunk's data lies in the file, and where the next chunk does.
type riffChunk struct {
	name             string
	start, end, next int
}

func (c riffChunk) size() int { return c.end - c.start }

// readRIFFChunk reads the chunk at an offset, which must end by limit.
func readRIFFChunk(in *source, at, limit int) (c riffChunk, ok bool) {
	header := in.peek(at, min(riffHeader, limit-at))
	if len(header) < riffHeader || uint64(le.Uint32(header[4:])) > uint64(limit-at-riffHeader) {
		return c, false
	}
	size := int(le.Uint32(header[4:]))
	end := at + riffHeader + size
	return riffChunk{string(header[:4]), at + riffHeader, end, end + size%2}, true
}

func (out *Copy) keepChunk(c riffChunk) {
	out.keep(c.start-riffHeader, c.end)
	if c.size()%2 == 1 {
		out.write([]byte{0})
	}
}

// openChunk adds a chunk with the first n bytes of its data. Whatever is added until end is called is the rest.
func (out *Copy) openChunk(c riffChunk, n int) (end func()) {
	header := out.write(appendRIFFChunk(nil, []byte(c.name), nil))
	start := out.size
	out.keep(c.start, c.start+n)
	return func() { le.PutUint32(header[4:], uint32(out.size-start)) }
}

func cleanWebP(out *Copy, in *source) (ok bool) {
	file, ok := readRIFFChunk(in, 0, in.size)
	if !ok || file.size() < 4 {
		return false
	}
	defer out.openChunk(file, 4)()
	var flags *byte
	var pixels, exifSeen bool
	var c riffChunk
	for at := file.start + 4; at < file.end; at = c.next {
		c, ok = readRIFFChunk(in, at, file.end)
		if !ok {
			return false
		}
		switch c.name {
		case "VP8X":
			data := in.peek(c.start, min(c.size(), extendedSize))
			if len(data) < extendedSize || flags != nil {
				return false
			}
			flags = &out.write(appendRIFFChunk(nil, []byte(c.name), data))[riffHeader]
			*flags &^= hasExif | hasXMP
		case "VP8 ", "VP8L":
			out.keepChunk(c)
			pixels = true
		case "ALPH", "ANIM":
			out.keepChunk(c)
		case "ANMF":
			pixels = cleanFrame(out, in, c)
			if !pixels {
				return false
			}
		case "ICCP":
			if c.size() > maxProfileSize {
				return false
			}
			profile := in.peek(c.start, c.size())
			cleanProfile(out.write(appendRIFFChunk(nil, []byte(c.name), profile))[riffHeader:][:len(profile)])
		case "EXIF":
			if !exifSeen && flags != nil {
				if exif := cleanExif(in.peek(c.start, min(c.size(), maxExifSize))); exif != nil {
					out.write(appendRIFFChunk(nil, []byte(c.name), exif))
					*flags |= hasExif
				}
			}
			exifSeen = true
		}
	}
	return pixels
}

// cleanFrame copies a frame of an animation, which has chunks of its own.
func cleanFrame(out *Copy, in *source, frame riffChunk) (ok bool) {
	if frame.size() < frameHeader {
		return false
	}
	defer out.openChunk(frame, frameHeader)()
	var c riffChunk
	for at := frame.start + frameHeader; at < frame.end; at = c.next {
		c, ok = readRIFFChunk(in, at, frame.end)
		if !ok {
			return false
		}
		if c.name == "ALPH" || c.name == "VP8 " || c.name == "VP8L" {
			out.keepChunk(c)
		}
	}
	return true
}

func appendRIFFChunk(out, name, data []byte) []byte {
	out = append(le.AppendUint32(append(out, name...), uint32(len(data))), data...)
	if len(data)%2 == 1 {
		out = append(out, 0)
	}
	return out
}
