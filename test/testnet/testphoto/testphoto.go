// Package testphoto has files as a camera writes them, for tests of what is sent.
package testphoto

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
)

// Secret stands in all that must not be sent unasked.
const Secret = "SN-SECRET"

// Exif is little-endian, with a latitude of 52°31' north, an artist, and orientation 6.
const Exif = "II*\x00\x08\x00\x00\x00\x03\x00" +
	"\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00" +
	"\x3b\x01\x02\x00\x0a\x00\x00\x00\x32\x00\x00\x00" +
	"\x25\x88\x04\x00\x01\x00\x00\x00\x3c\x00\x00\x00" + "\x00\x00\x00\x00" +
	Secret + "\x00" +
	"\x02\x00" + "\x01\x00\x02\x00\x02\x00\x00\x00N\x00\x00\x00" + "\x02\x00\x05\x00\x03\x00\x00\x00\x5a\x00\x00\x00" + "\x00\x00\x00\x00" +
	"\x34\x00\x00\x00\x01\x00\x00\x00" + "\x1f\x00\x00\x00\x01\x00\x00\x00" + "\x00\x00\x00\x00\x01\x00\x00\x00"

// Video is the start of an MP4.
const Video = "\x00\x00\x00\x10ftypmp42\x00\x00\x00\x00" + Secret

// Pixels returns a small picture in which every part differs.
func Pixels() *image.Gray {
	picture := image.NewGray(image.Rect(0, 0, 32, 16))
	for i := range picture.Pix {
		picture.Pix[i] = byte(i * i)
	}
	return picture
}

// Segment returns one of a JPEG's.
func Segment(marker byte, data string) []byte {
	size := len(data) + 2
	return append([]byte{0xff, marker, byte(size >> 8), byte(size)}, data...)
}

// Bare returns [Pixels] as a JPEG that has only these segments besides.
func Bare(segments ...[]byte) []byte {
	var out bytes.Buffer
	if err := jpeg.Encode(&out, Pixels(), nil); err != nil {
		panic(err)
	}
	return slices.Insert(out.Bytes(), 2, slices.Concat(segments...)...)
}

// JPEG returns a motion photo with [Exif].
func JPEG() []byte { return append(Bare(Segment(0xe1, "Exif\x00\x00"+Exif)), Video...) }
