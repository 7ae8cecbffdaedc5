package prose

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/godwit-im/godwit/protocol/link"
)

// mostLinks bounds the work on one text. Further links stay as they are.
const mostLinks = 16

var (
	godwitLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`godwit://[a-z]+/[a-z2-7]+`) })
	// never is a time at which no link has expired.
	never time.Time
)

// NameLinks replaces each Godwit link in text with what it is for, such as "[Invite from Dan]", and
// says if it has expired by now. A damaged link stays as it is.
func NameLinks(text string, now time.Time) string {
	if !strings.Contains(text, "godwit://") {
		return text
	}
	seen := 0
	return godwitLink().ReplaceAllStringFunc(text, func(address string) string {
		seen++
		if seen > mostLinks {
			return address
		}
		label, expiresAt, err := describe(address)
		if err != nil {
			return address
		}
		if expiresAt != 0 && link.CheckExpiry(expiresAt, now) != nil {
			label += ", expired"
		}
		return "[" + label + "]"
	})
}

func describe(address string) (label string, expiresAt int64, err error) {
	kind, err := link.KindOf(address)
	switch kind {
	case link.KindInvite:
		l, err := link.ParseInvite(address, "")
		return named("Invite from ", l.Name, "Contact invite"), l.Invite.ExpiresAt, err
	case link.KindGroup:
		l, err := link.ParseGroup(address, "")
		return named("Invite to the group ", l.Name, "Invite to a group"), l.Invite.ExpiresAt, err
	case link.KindChannel:
		l, err := link.ParseChannel(address, "")
		return named("Link to the channel ", l.Name, "Link to a channel"), 0, err
	case link.KindDevice:
		l, err := link.ParseDevice(address, "")
		return "Link for a new device", l.ExpiresAt, err
	}
	return "Link to a relay", 0, err
}

// named keeps a name, which nobody has signed, inside the label's brackets.
func named(lead, name, nameless string) string {
	name = strings.NewReplacer("[", "(", "]", ")").Replace(shortName(name))
	if name == "" {
		return nameless
	}
	return lead + name
}
