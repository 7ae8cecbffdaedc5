package scrub

// The starts of GIF's blocks.
const (
	gifImage     = ","
	gifExtension = "!"
	gifTrailer   = ";"
	gifControl   = "!\xf9\x04" // the delay and transparency of what is drawn next
	gifText      = "!\x01"     // which no viewer draws
	gifLoop      = "!\xff\x0bNETSCAPE2.0\x03\x01"
	gifOldLoop   = "!\xff\x0bANIMEXTS1.0\x03\x01"
	gifProfile   = "!\xff\x0bICCRGBG1012"
)

func cleanGIF(out *Copy, in *source) (ok bool) {
	const screenSize, descriptorSize = 13, 10
	screen := in.peek(0, screenSize)
	if len(screen) < screenSize {
		return false
	}
	end := screenSize + paletteSize(screen[10])
	if end > in.size {
		return false
	}
	out.keep(0, end)
	const controlSize = len(gifControl) + 5
	var pixels bool
	var control int                         // where the one for the next image is, if anywhere
	for at := end; at < in.size; at = end { // some programs leave the trailer out
		var start [len(gifLoop) + 2]byte
		head := start[:copy(start[:], in.peek(at, len(start)))]
		if has(head, 0, gifTrailer) {
			break
		}
		switch {
		case has(head, 0, gifImage) && len(head) >= descriptorSize:
			end = at + descriptorSize + paletteSize(head[9]) + 1
		case has(head, 0, gifExtension):
			end = at + 2
		default:
			return false
		}
		end, ok = skipSubBlocks(in, end)
		if !ok {
			return false
		}
		switch {
		case has(head, 0, gifImage):
			if control != 0 {
				out.keep(control, control+controlSize)
			}
			out.keep(at, end)
			control, pixels = 0, true
		case has(head, 0, gifControl):
			control = at
			if end-at != controlSize {
				return false
			}
		case has(head, 0, gifText):
			control = 0
		case has(head, 0, gifLoop, gifOldLoop):
			out.write(append(head, 0))
		case has(head, 0, gifProfile) && end-at <= maxProfileSize:
			out.write(appendGIFProfile(nil, in.peek(at, end-at)))
		}
	}
	out.write([]byte(gifTrailer))
	return pixels
}

func paletteSize(flags byte) int {
	if flags&0x80 == 0 {
		return 0
	}
	return 3 << (flags&7 + 1)
}

// skipSubBlocks returns the end of the counted pieces that start at an offset.
func skipSubBlocks(in *source, at int) (end int, ok bool) {
	for {
		size := in.peek(at, 1)
		if len(size) == 0 || size[0] == 0 {
			return at + 1, len(size) > 0
		}
		at += 1 + int(size[0])
	}
}

func appendGIFProfile(out, block []byte) []byte {
	var profile []byte
	for at := len(gifProfile); at < len(block); at += 1 + int(block[at]) {
		profile = append(profile, block[at+1:min(at+1+int(block[at]), len(block))]...)
	}
	cleanProfile(profile)
	for out = append(out, gifProfile...); len(profile) > 0; {
		n := min(len(profile), 255)
		out, profile = append(append(out, byte(n)), profile[:n]...), profile[n:]
	}
	return append(out, 0)
}
