package scrub

const (
	video Unable = "a video"
	raw   Unable = "a camera's raw picture"
)

// signatures are the starts of other formats in which cameras and editors record positions.
var signatures = []struct {
	kind   Unable
	starts []string
}{
	{"a TIFF or raw picture", []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}},
	{raw, []string{"IIRO\x08", "IIRS\x08", "MMOR\x00", "IIU\x00", "II\x1a\x00\x00\x00HEAP", "FUJIFILMCCD-RAW", "\x00MRM", "FOVb"}},
	{"a JPEG XL picture", []string{"\x00\x00\x00\x0cJXL "}}, // without this container it has no metadata
	{"a JPEG 2000 picture", []string{"\x00\x00\x00\x0cjP  "}},
	{"a JPEG XR picture", []string{"II\xbc\x01"}},
	{"an OpenEXR picture", []string{"v/1\x01"}},
	{"a picture editor's file", []string{"8BPS\x00", "gimp xcf "}},
	{video, []string{"\x1a\x45\xdf\xa3", "\x30\x26\xb2\x75\x8e\x66\xcf\x11", "FLV\x01"}}, // Matroska and WebM, WMV, Flash
}

// otherKind names a picture or video that this package cannot clean, or returns "".
func otherKind(content []byte) Unable {
	for _, s := range signatures {
		if has(content, 0, s.starts...) {
			return s.kind
		}
	}
	switch {
	case has(content, 0, "\x00") && has(content, 4, "ftyp"):
		return brandKind(content[8:])
	case has(content, 4, "moov", "mdat", "wide", "free", "skip", "pnot") && content[0] < '\t': // old QuickTime; no text starts so
		return video
	case has(content, 0, "RIFF") && has(content, 8, "AVI "), transportStream(content, 0, 188), transportStream(content, 4, 192):
		return video
	}
	return ""
}

// brandKind tells the kinds of ISO base media file apart.
func brandKind(brand []byte) Unable {
	switch {
	case has(brand, 0, "M4A ", "M4B ", "M4P "):
		return "" // sound
	case has(brand, 0, "avif", "avis"):
		return "an AVIF picture"
	case has(brand, 0, "hei", "hev", "mif", "msf"):
		return "a HEIC picture"
	case has(brand, 0, "crx "):
		return raw
	}
	return video
}

// transportStream reports whether content starts with MPEG packets, as camcorders write them.
func transportStream(content []byte, offset, size int) bool {
	for i := range 8 {
		if !has(content, offset+i*size, "G") {
			return false
		}
	}
	return content[offset+2] < ' ' // the low byte of a table's ID, which tells it from a text of like lines
}
