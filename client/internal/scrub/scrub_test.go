package scrub

import (
	"bytes"
	"compress/zlib"
	"image"
	"image/color/palette"
	"image/gif"
	_ "image/jpeg"
	"image/png"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/webp"

	"github.com/godwit-im/godwit/test/testnet/testphoto"
)

const (
	secret = testphoto.Secret
	xmp    = `<x:xmpmeta xmlns:x="adobe:ns:meta/">` + secret + `</x:xmpmeta>`
	turned = "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	onePel = "\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07" // a VP8L stream
)

var segment = testphoto.Segment

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// profileOf returns an ICC profile with pairs of a tag and its data.
func profileOf(tags ...string) string {
	head := []byte(strings.Repeat("\x01", 36) + "acsp" + strings.Repeat("\x01", 88))
	head = be.AppendUint32(head, uint32(len(tags)/2))
	var data string
	for pair := range slices.Chunk(tags, 2) {
		head = be.AppendUint32(be.AppendUint32(append(head, pair[0]...), uint32(132+6*len(tags)+len(data))), uint32(len(pair[1])))
		data += pair[1]
	}
	return string(head) + data
}

var standard = profileOf("desc", "Display P3", "rTRC", "a curve")

func pngChunk(name, data string) []byte { return appendPNGChunk(nil, name, []byte(data)) }

func pngWith(before, after []byte) []byte {
	var out bytes.Buffer
	must(0, png.Encode(&out, testphoto.Pixels()))
	file := out.Bytes()
	return slices.Concat(file[:33], before, file[33:len(file)-12], after, file[len(file)-12:])
}

func packed(profile string) string {
	out := bytes.NewBufferString("name\x00\x00")
	w := zlib.NewWriter(out)
	must(io.WriteString(w, profile))
	must(0, w.Close())
	return out.String()
}

func riff(name string, data ...string) string {
	return string(appendRIFFChunk(nil, []byte(name), []byte(strings.Join(data, ""))))
}

func webpWith(flags string, chunks ...string) []byte {
	return []byte(riff("RIFF", "WEBP", riff("VP8X", flags, strings.Repeat("\x00", 9)), strings.Join(chunks, "")))
}

func gifWith(blocks string) []byte {
	var out bytes.Buffer
	frame := image.NewPaletted(image.Rect(0, 0, 3, 2), palette.Plan9)
	must(0, gif.EncodeAll(&out, &gif.GIF{Image: []*image.Paletted{frame, frame}, Delay: []int{7, 9}, LoopCount: 3}))
	return slices.Insert(out.Bytes(), out.Len()-1, []byte(blocks)...)
}

func subBlock(data string) string { return string([]byte{byte(len(data))}) + data + "\x00" }

type sample struct{ dirty, clean []byte }

func samples() map[string]sample {
	const jfif, adobe = "JFIF\x00\x01\x02\x01\x00\x48\x00\x48", "Adobe\x00\x64\x00\x00\x00\x00\x00"
	icc := slices.Concat(segment(app2, iccLabel+"\x01\x02"+standard[:50]), segment(app2, iccLabel+"\x02\x02"+standard[50:]))
	bare := testphoto.Bare()
	colour := slices.Concat(pngChunk("gAMA", "\x00\x00\xb1\x8f"), pngChunk("iCCP", packed(standard)), pngChunk("acTL", "\x00\x00\x00\x02\x00\x00\x00\x00"))
	frames := slices.Concat(pngChunk("fcTL", strings.Repeat("c", 26)), pngChunk("fdAT", "the second frame"))
	place, still, loop := strings.Repeat("\x00", frameHeader), riff("VP8L", onePel), riff("ANIM", "loops3")
	return map[string]sample{
		"JPEG": {
			append(testphoto.Bare(
				segment(app0, jfif+"\x03\x01"+secret), segment(app0, "JFXX\x00"+secret), segment(app1, exifLabel+testphoto.Exif),
				[]byte{0xff, 0xff}, segment(app1, "http://ns.adobe.com/xap/1.0/\x00"+xmp), icc, segment(app2, "MPF\x00"+secret),
				segment(0xeb, "JP"+secret), segment(0xed, "Photoshop 3.0\x00"+secret), segment(app14, adobe+secret), segment(comment, secret),
			), append(testphoto.JPEG(), secret...)...),
			testphoto.Bare(segment(app0, jfif+"\x00\x00"), segment(app1, exifLabel+turned), icc, segment(app14, adobe)),
		},
		"JPEG with a comment after its scan": {slices.Insert(slices.Clone(bare), len(bare)-2, segment(comment, secret)...), bare},
		"JPEG with broken Exif":              {testphoto.Bare(segment(app1, exifLabel+secret)), bare},
		"PNG": {
			append(pngWith(
				slices.Concat(pngChunk("tEXt", "Author\x00"+secret), colour, pngChunk("eXIf", testphoto.Exif), pngChunk("caBX", secret)),
				slices.Concat(pngChunk("tIME", "1234567"), frames, pngChunk("iTXt", xmp), pngChunk("zTXt", secret)),
			), secret...),
			pngWith(slices.Concat(colour, pngChunk("eXIf", turned)), frames),
		},
		"WebP": {
			append(webpWith("\x2c", riff("ICCP", standard), still, riff("EXIF", exifLabel, testphoto.Exif), riff("XMP ", xmp), riff("PSAI", secret)), secret...),
			webpWith("\x28", riff("ICCP", standard), still, riff("EXIF", turned)),
		},
		"animated WebP": {
			webpWith("\x0a", loop, riff("ANMF", place, still, riff("note", secret)), riff("ANMF", place, still), riff("EXIF", secret)),
			webpWith("\x02", loop, riff("ANMF", place, still), riff("ANMF", place, still)),
		},
		"GIF": {
			append(gifWith("!\xfe"+subBlock(secret)+"!\xff\x0bXMP DataXMP"+subBlock(xmp)+gifProfile+subBlock(standard)), secret...),
			gifWith(gifProfile + subBlock(standard)),
		},
	}
}

func TestOnlyThePictureIsLeft(t *testing.T) {
	for name, s := range samples() {
		got, err := cleaned(s.dirty)
		if err != nil || !bytes.Equal(got, s.clean) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, s.clean)
		}
		if name == "animated WebP" { // which Go does not decode
			continue
		}
		before, _, err := image.Decode(bytes.NewReader(s.dirty))
		after, _, errAfter := image.Decode(bytes.NewReader(got))
		if err != nil || errAfter != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("%s has other pixels: %v, %v", name, err, errAfter)
		}
	}
}

func tagsOf(file []byte, format imagemeta.ImageFormat) []string {
	found := map[string]bool{}
	must(imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: format, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(imagemeta.TagInfo) bool { return true },
		HandleTag: func(tag imagemeta.TagInfo) error {
			if tag.Value == "R03" { // which the library takes for the GPS tag of the same number
				tag.Tag = "InteropIndex"
			}
			found[tag.Tag] = true
			return nil
		},
	}))
	return slices.Sorted(maps.Keys(found))
}

func TestAnotherReaderFindsOnlyTheOrientation(t *testing.T) {
	for name, format := range map[string]imagemeta.ImageFormat{"JPEG": imagemeta.JPEG, "PNG": imagemeta.PNG, "WebP": imagemeta.WebP} {
		file := samples()[name].dirty
		if name == "WebP" {
			file = webpWith("\x08", riff("VP8L", onePel), riff("EXIF", testphoto.Exif))
		}
		before, after := tagsOf(file, format), tagsOf(must(cleaned(file)), format)
		if !slices.Contains(before, "GPSLatitude") || !slices.Equal(after, []string{"Orientation"}) {
			t.Errorf("%s had %v, and has %v", name, before, after)
		}
	}
}

func TestAdobeRGBStays(t *testing.T) {
	for index, want := range map[string][]string{"R03\x00": {"ColorSpace", "InteropIndex"}, "R98\x00": nil} {
		exif := appendDirectory([]byte(turned[:8]), exifEntry{0x010f, typeText, 4, 0x41424300}, exifEntry{tagExifDirectory, typeLong, 1, 0})
		exif = appendDirectory(exif, exifEntry{tagInteropDirectory, typeLong, 1, 0})
		exif = appendDirectory(exif, exifEntry{tagInteropIndex, typeText, 4, be.Uint32([]byte(index))})
		if got := tagsOf(must(cleaned(testphoto.Bare(segment(app1, exifLabel+string(exif))))), imagemeta.JPEG); !slices.Equal(got, want) {
			t.Errorf("%q leaves %v", index, got)
		}
	}
}

func TestAScreensProfileLosesItsSerialNumber(t *testing.T) {
	profile := profileOf("mmod", secret, "rTRC", "a curve", "meta", secret)
	for name, file := range map[string][]byte{
		"JPEG": testphoto.Bare(segment(app2, iccLabel+"\x02\x02"+profile[50:]), segment(app2, iccLabel+"\x01\x02"+profile[:50])),
		"PNG":  pngWith(pngChunk("iCCP", packed(profile)), nil),
		"WebP": webpWith("\x20", riff("ICCP", profile), riff("VP8L", onePel)),
		"GIF":  gifWith(gifProfile + subBlock(profile)),
	} {
		got := must(cleaned(file))
		if name == "PNG" {
			_, rest, _ := bytes.Cut(got, []byte("ICC profile\x00\x00"))
			got = must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(rest)))))
		}
		if bytes.Contains(got, []byte(secret)) || !bytes.Contains(got, []byte("\x00\x00\x00\x01rTRC")) || !bytes.Contains(got, []byte("a curve")) {
			t.Errorf("%s has %q", name, got)
		}
	}
}

func TestWhatCannotBeCleanedIsNamed(t *testing.T) {
	flipped := pngWith(nil, nil)
	flipped[50]++
	for content, want := range map[string]Unable{
		"\x00\x00\x00\x18ftypheic":                           "a HEIC picture",
		"\x00\x00\x00\x18ftypavif":                           "an AVIF picture",
		"\x00\x00\x00\x18ftypcrx ":                           raw,
		"\x00\x00\x00\x14ftypqt  ":                           video,
		"\x00\x00\x00\x08wide":                               video,
		"\x1a\x45\xdf\xa3":                                   video,
		strings.Repeat("G@\x00"+strings.Repeat(".", 185), 8): video,
		testphoto.Video:                                      video,
		testphoto.Exif:                                       "a TIFF or raw picture",
		"FUJIFILMCCD-RAW ":                                   raw,
		string(testphoto.JPEG()[:400]):                       "a damaged JPEG picture",
		string(flipped):                                      "a damaged PNG picture",
		string(pngWith(pngChunk("NEWS", secret), nil)):       "a damaged PNG picture",
		string(webpWith("\x00", riff("VP8L", onePel))[:40]):  "a damaged WebP picture",
		string(gifWith("?")):                                 "a damaged GIF picture",
		"":                                                   "",
		"The free and the wide":                              "",
		"%PDF-1.7":                                           "",
		"\x00\x00\x00\x18ftypM4A ":                           "",
		"RIFF\x00\x00\x00\x00WAVE":                           "",
		strings.Repeat("G", 2000):                            "",
	} {
		got, err := cleaned([]byte(content))
		if want == "" && (err != nil || string(got) != content) || want != "" && (err == nil || err.Error() != string(want) || got != nil) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.dirty)
	}
	f.Add(webpWith("\x20", riff("ICCP", profileOf("mmod", secret, "rTRC", "a curve")), riff("VP8L", onePel)))
	f.Fuzz(func(t *testing.T, content []byte) {
		given := slices.Clone(content)
		clean, err := cleaned(content)
		if !bytes.Equal(content, given) {
			t.Fatal("the input was changed")
		}
		if err != nil {
			return
		}
		if again, err := cleaned(clean); err != nil || !bytes.Equal(again, clean) {
			t.Fatalf("cleaning %q again gives %q, %v", clean, again, err)
		}
		if bytes.Equal(clean, content) {
			return
		}
		if longer, err := cleaned(append(clean, secret...)); err != nil || !bytes.Equal(longer, clean) {
			t.Fatalf("what follows %q is kept: %v", clean, err)
		}
	})
}

func cleaned(content []byte) ([]byte, error) {
	clean, err := Clean(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	out, err := io.ReadAll(clean.Reader())
	if int64(len(out)) != clean.Size() {
		panic("a copy does not have its size")
	}
	return out, err
}

func TestPartsMayLieAcrossTheWindow(t *testing.T) {
	bare := testphoto.Bare()
	for size := windowSize - len(bare) - 8; size < windowSize+8; size++ {
		want := slices.Insert(slices.Clone(bare), len(bare)-2, append(make([]byte, size), 0xff, 0)...)
		if got, err := cleaned(slices.Insert(slices.Clone(want), len(want)-2, segment(comment, secret)...)); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("a JPEG with %d more bytes: %v", size, err)
		}
	}
	want := pngWith(nil, pngChunk("IDAT", strings.Repeat("pixel", windowSize)))
	if got, err := cleaned(want); err != nil || !bytes.Equal(got, want) {
		t.Errorf("a long PNG: %v", err)
	}
}
