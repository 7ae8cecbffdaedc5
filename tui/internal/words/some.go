package words

import (
	"fmt"
	"strings"
)

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const most = 6
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
