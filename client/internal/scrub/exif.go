package scrub

import (
	"bytes"
	"strings"

	"github.com/bep/imagemeta"
)

// Exif's tags and types.
const (
	tagInteropIndex, tagOrientation, tagColorSpace = 0x0001, 0x0112, 0xa001
	tagExifDirectory, tagInteropDirectory          = 0x8769, 0xa005
	typeText, typeShort, typeLong                  = 2, 3, 4
)

// exifEntry is a tag whose value fits into its four bytes.
type exifEntry struct {
	tag, kind    uint16
	count, value uint32
}

// cleanExif writes new Exif data that says only how the picture is turned, and whether it is in
// Adobe RGB, for which cameras embed no profile. It returns nil if there is nothing to say.
func cleanExif(exif []byte) []byte {
	orientation, adobeRGB := readExif(bytes.TrimPrefix(exif, []byte(exifLabel)))
	var first []exifEntry
	if orientation >= 2 && orientation <= 8 {
		first = append(first, exifEntry{tagOrientation, typeShort, 1, uint32(orientation) << 16})
	}
	out := []byte("MM\x00*\x00\x00\x00\x08")
	if !adobeRGB {
		if first == nil {
			return nil
		}
		return appendDirectory(out, first...)
	}
	out = appendDirectory(out, append(first, exifEntry{tag: tagExifDirectory, kind: typeLong, count: 1})...)
	out = appendDirectory(out, exifEntry{tagColorSpace, typeShort, 1, 0xffff << 16}, exifEntry{tag: tagInteropDirectory, kind: typeLong, count: 1})
	return appendDirectory(out, exifEntry{tagInteropIndex, typeText, 4, be.Uint32([]byte("R03\x00"))})
}

// readExif returns what it finds before any damage.
func readExif(tiff []byte) (orientation uint16, adobeRGB bool) {
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(tiff), ImageFormat: imagemeta.TIFF, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(t imagemeta.TagInfo) bool {
			return t.Tag == "Orientation" && t.Namespace == "IFD0" || strings.HasPrefix(t.Namespace, "IFD0/") && strings.Contains(t.Namespace, "Interop")
		},
		HandleTag: func(t imagemeta.TagInfo) error {
			switch value := t.Value.(type) {
			case uint16:
				if t.Tag == "Orientation" {
					orientation = value
				}
			case uint32:
				if t.Tag == "Orientation" {
					orientation = uint16(value)
				}
			case string:
				adobeRGB = adobeRGB || value == "R03"
			}
			return nil
		},
	})
	return orientation, adobeRGB
}

// appendDirectory writes entries. One that points to a directory points to what is appended next.
func appendDirectory(out []byte, entries ...exifEntry) []byte {
	next := len(out) + 2 + 12*len(entries) + 4
	out = be.AppendUint16(out, uint16(len(entries)))
	for _, e := range entries {
		if e.tag == tagExifDirectory || e.tag == tagInteropDirectory {
			e.value = uint32(next)
		}
		out = be.AppendUint32(be.AppendUint32(be.AppendUint16(be.AppendUint16(out, e.tag), e.kind), e.count), e.value)
	}
	return be.AppendUint32(out, 0)
}
