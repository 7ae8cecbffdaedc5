// Package picture draws an image as rows of text: with the kitty graphics protocol where a terminal
// has it, and in half blocks elsewhere.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif"  // a format that is read
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise
)

const (
	// MaxPixels bounds the memory that decoding takes, as a small file can describe a huge image.
	MaxPixels = 32 << 20
	// keptSide is the longest side, in pixels, at which a picture is kept.
	keptSide = 1024
	// A cell is taken to be this many pixels wide, and twice as many high.
	cellWidth = 10
)

// ErrFormat is the refusal of what is no picture, or a damaged one.
var ErrFormat = errors.New("this is not a PNG, JPEG, GIF or WebP picture, or it is damaged")

// Picture is a decoded image, reduced to what a terminal can show.
type Picture struct{ pixels *image.RGBA }

// Decode reads an image, or the first frame of an animation. It refuses one with too many pixels
// from its header alone. It takes a while.
func Decode(data []byte) (*Picture, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return nil, ErrFormat
	}
	if config.Width > MaxPixels/config.Height {
		return nil, fmt.Errorf("this picture has %d×%d pixels, too many to be shown here", config.Width, config.Height)
	}
	full, _, err := image.Decode(bytes.NewReader(data))
	if err != nil || full.Bounds().Empty() {
		return nil, ErrFormat
	}
	return &Picture{upright(scaled(full, fit(full.Bounds().Size(), keptSide, keptSide)), orientation(data))}, nil
}

// fit shrinks a size, keeping its shape, until it is within width and height.
func fit(size image.Point, width, height int) image.Point {
	scale := min(float64(width)/float64(size.X), float64(height)/float64(size.Y), 1)
	return image.Pt(max(int(float64(size.X)*scale+0.5), 1), max(int(float64(size.Y)*scale+0.5), 1))
}

func scaled(from image.Image, size image.Point) *image.RGBA {
	// The filter's buffer grows with the source, so a very large one is sampled down first.
	if most := size.Mul(3); from.Bounds().Dx() > most.X && from.Bounds().Dy() > most.Y && from.Bounds().Dx()*from.Bounds().Dy() > keptSide*keptSide {
		sampled := image.NewRGBA(image.Rectangle{Max: most})
		draw.ApproxBiLinear.Scale(sampled, sampled.Rect, from, from.Bounds(), draw.Src, nil)
		from = sampled
	}
	to := image.NewRGBA(image.Rectangle{Max: size})
	draw.BiLinear.Scale(to, to.Rect, from, from.Bounds(), draw.Src, nil)
	return to
}
