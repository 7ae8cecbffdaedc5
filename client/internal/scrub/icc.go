package scrub

import (
	"slices"
	"strings"
)

const (
	maxProfileSize = 16 << 20
	// maxExifSize is how far into Exif data the orientation is looked for.
	maxExifSize = 4 << 20
)

// colourTags are the tags of an ICC profile that define or name its colours. One that a screen or a
// calibrator has made has more, with a serial number or the day of its measurement.
var colourTags = strings.Fields(`desc cprt dmnd dmdd vued wtpt bkpt chad chrm cicp lumi meas tech view ciis rig0 rig2 arts
	rXYZ gXYZ bXYZ rTRC gTRC bTRC kTRC gamt clro clrt clot ncl2 pre0 pre1 pre2 hdgm
	A2B0 A2B1 A2B2 B2A0 B2A1 B2A2 D2B0 D2B1 D2B2 D2B3 B2D0 B2D1 B2D2 B2D3`)

// cleanProfile blanks a colour profile's other tags, and with them its date and ID. It reports
// whether there were any. So a standard profile stays the same, by which programs recognize it.
func cleanProfile(profile []byte) (changed bool) {
	const table, entrySize = 132, 12
	if len(profile) < table || !has(profile, 36, "acsp") {
		return false
	}
	count := int(min(uint64(be.Uint32(profile[table-4:])), uint64((len(profile)-table)/entrySize)))
	var kept [][]byte
	for _, tag := range colourTags {
		for i := range count {
			entry := profile[table+i*entrySize:][:entrySize]
			if has(entry, 0, tag) && uint64(be.Uint32(entry[4:]))+uint64(be.Uint32(entry[8:])) <= uint64(len(profile)) {
				kept = append(kept, entry)
				break
			}
		}
	}
	if len(kept) == count {
		return false
	}
	clean := make([]byte, len(profile))
	for _, entry := range kept {
		offset, size := be.Uint32(entry[4:]), be.Uint32(entry[8:])
		copy(clean[offset:], profile[offset:][:size])
	}
	copy(clean, profile[:table])
	copy(clean[24:36], "\x07\xd0\x00\x01\x00\x01\x00\x00\x00\x00\x00\x00") // 1 January 2000
	clear(clean[48:56])                                                    // the device's maker and model
	clear(clean[80:128])                                                   // the creator and the ID
	be.PutUint32(clean[table-4:], uint32(len(kept)))
	for i, entry := range kept {
		copy(clean[table+i*entrySize:], entry)
	}
	copy(profile, clean)
	return true
}

// cleanProfileIn cleans a profile that lies in parts.
func cleanProfileIn(parts [][]byte) {
	if profile := slices.Concat(parts...); cleanProfile(profile) {
		for _, part := range parts {
			profile = profile[copy(part, profile):]
		}
	}
}
