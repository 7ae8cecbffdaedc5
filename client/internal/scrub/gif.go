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

func cleanGIF(out, in []byte) (_ []byte, ok bool) {
	const screenSize, descriptorSize = 13, 10
	if len(in) < screenSize {
		return nil, false
	}
	end := screenSize + paletteSize(in[10])
	if end > len(in) {
		return nil, false
	}
	out, in = append(out, in[:end]...), in[end:]
	var pixels bool
	var control []byte
	for ; len(in) > 0 && !has(in, 0, gifTrailer); in = in[end:] { // some programs leave the trailer out
		switch {
		case has(in, 0, gifImage) && len(in) >= descriptorSize:
			end = descriptorSize + paletteSize(in[9]) + 1
		case has(in, 0, gifExtension):
			end = 2
		default:
			return nil, false
		}
		end, ok = skipSubBlocks(in, end)
		if !ok {
			return nil, false
		}
		switch block := in[:end]; {
		case has(block, 0, gifImage):
			out, control, pixels = append(append(out, control...), block...), nil, true
		case has(block, 0, gifControl):
			control = block[:len(gifControl)+5]
			if end != len(control) {
				return nil, false
			}
		case has(block, 0, gifText):
			control = nil
		case has(block, 0, gifLoop, gifOldLoop):
			out = append(append(out, block[:len(gifLoop)+2]...), 0)
		case has(block, 0, gifProfile) && end <= maxProfileSize:
			out = appendGIFProfile(out, block)
		}
	}
	return append(out, gifTrailer...), pixels
}

func paletteSize(flags byte) int {
	if flags&0x80 == 0 {
		return 0
	}
	return 3 << (flags&7 + 1)
}

// skipSubBlocks returns the end of the counted pieces that start at an offset.
func skipSubBlocks(in []byte, at int) (end int, ok bool) {
	for at < len(in) && in[at] != 0 {
		at += 1 + int(in[at])
	}
	return at + 1, at < len(in)
}

func appendGIFProfile(out, block []byte) []byte {
	var profile []byte
	for at := len(gifProfile); block[at] != 0; at += 1 + int(block[at]) {
		profile = append(profile, block[at+1:][:block[at]]...)
	}
	cleanProfile(profile)
	for out = append(out, gifProfile...); len(profile) > 0; {
		n := min(len(profile), 255)
		out, profile = append(append(out, byte(n)), profile[:n]...), profile[n:]
	}
	return append(out, 0)
}
