package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation returns a JPEG's Exif orientation, from 1 to 8, by which cameras say how they were held.
func orientation(jpeg []byte) int {
	const tag, entrySize = 0x0112, 12
	_, tiff, found := bytes.Cut(jpeg[:min(len(jpeg), 64<<10)], []byte("Exif\x00\x00"))
	if !found || len(tiff) < 8 || !bytes.HasPrefix(jpeg, []byte{0xff, 0xd8}) {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(uint64(order.Uint32(tiff[4:])), uint64(len(tiff)-2)):]
	for count, entries := order.Uint16(directory), directory[2:]; count > 0 && len(entries) >= entrySize; count, entries = count-1, entries[entrySize:] {
		if value := order.Uint16(entries[8:]); order.Uint16(entries) == tag && value >= 1 && value <= 8 {
			return int(value)
		}
	}
	return 1
}

// upright undoes an orientation.
func upright(from *image.RGBA, orientation int) *image.RGBA {
	if orientation == 1 {
		return from
	}
	size, transposed := from.Rect.Size(), orientation >= 5
	if transposed {
		size.X, size.Y = size.Y, size.X
	}
	// Each orientation is a transposition or none, and then a mirroring in neither, one or both directions.
	kind := (orientation - 1) % 4
	mirrorX, mirrorY := kind == 1 || kind == 2, kind >= 2
	to := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			at := image.Pt(x, y)
			if mirrorX {
				at.X = size.X - 1 - x
			}
			if mirrorY {
				at.Y = size.Y - 1 - y
			}
			if transposed {
				at.X, at.Y = at.Y, at.X
			}
			to.SetRGBA(x, y, from.RGBAAt(at.X, at.Y))
		}
	}
	return to
}
