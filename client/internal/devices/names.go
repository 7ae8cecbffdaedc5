package devices

import (
	"fmt"
	"slices"
	"strings"
)

// unusedName numbers a new device's name if one of the others has it.
func unusedName(wanted string, others []Device) string {
	const stem = 40 // characters, which leaves room for the number
	name := wanted
	for n := 2; slices.ContainsFunc(others, func(d Device) bool { return strings.EqualFold(d.Name, name) }); n++ {
		name = fmt.Sprintf("%.*s %d", stem, wanted, n)
	}
	return name
}
