// Package words puts keys, times and counts the same way in both front ends.
package words

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Sentence gives text a capital and a full stop.
func Sentence(text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	if !strings.ContainsAny(text[len(text)-1:], ".?!") {
		text += "."
	}
	return Capital(text)
}

// Capital makes the first letter a capital.
func Capital(text string) string {
	r, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(r)) + text[size:]
}

// Fold removes case and accents, for matching what someone typed.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

// Key returns a key as it is printed on a keyboard: "ctrl+k" is "Ctrl+K".
func Key(name string) string {
	if name == " " {
		return "Space"
	}
	switch name {
	case "pgup":
		return "PgUp"
	case "pgdown":
		return "PgDn"
	}
	if len(name) == 1 {
		return name
	}
	parts := strings.Split(name, "+")
	for i, part := range parts {
		parts[i] = Capital(part)
	}
	return strings.Join(parts, "+")
}

// Count returns "1 message" or "3 messages".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Now is the present in the reader's zone, and how they like times written.
type Now struct {
	time.Time
	Twelve bool // a 12-hour clock
}

// SameDay reports whether t falls on the same day as other, where other is.
func SameDay(t, other time.Time) bool {
	t = t.In(other.Location())
	return t.Year() == other.Year() && t.YearDay() == other.YearDay()
}

// Day names t's day, with the year unless that is now's.
func Day(t time.Time, now Now) string {
	t = t.In(now.Location())
	if t.Year() != now.Year() {
		return t.Format("Mon 2 Jan 2006")
	}
	return t.Format("Mon 2 Jan")
}

// Clock returns t's time of day where now is.
func Clock(t time.Time, now Now) string {
	if now.Twelve {
		return t.In(now.Location()).Format("3:04pm")
	}
	return t.In(now.Location()).Format("15:04")
}

// Moment returns the time of day, after the day unless that is today.
func Moment(t time.Time, now Now) string {
	if SameDay(t, now.Time) {
		return Clock(t, now)
	}
	return Day(t, now) + ", " + Clock(t, now)
}

// Brief returns the shortest form of t that is clear beside a chat's name.
func Brief(t time.Time, now Now) string {
	t = t.In(now.Location())
	switch {
	case SameDay(t, now.Time):
		return Clock(t, now)
	case t.Before(now.Time) && now.Sub(t) < 6*24*time.Hour:
		return t.Format("Mon")
	case t.Year() == now.Year():
		return t.Format("2 Jan")
	}
	return t.Format("Jan 2006")
}

// Span writes a length of time in the largest unit that divides it.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{7 * day, "week"}, {day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}} {
		if d%unit.length == 0 {
			return Count(int(d/unit.length), unit.name)
		}
	}
	return Count(int(d/time.Second), "second")
}

// Size writes a number of bytes.
func Size(n int64) string {
	switch {
	case n < 2<<10:
		return Count(int(n), "byte")
	case n < 1<<20:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}

// Bar draws how far something has got, or nothing while the total is unknown. It is plain text,
// which Bubbles' progress is not: a dialog makes all its text inert.
func Bar(done, total int64) string {
	const cells = 12
	if total <= 0 {
		return ""
	}
	done = min(max(done, 0), total)
	full := int(done * cells / total)
	return fmt.Sprintf("%s%s %d%%", strings.Repeat("█", full), strings.Repeat("░", cells-full), done*100/total)
}

// First splits a word, in lower case, off the start of text.
func First(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return strings.ToLower(word), strings.TrimSpace(rest)
}

// Or joins a list as "a, b or c".
func Or(list []string) string {
	if last := len(list) - 1; last > 0 {
		return strings.Join(list[:last], ", ") + " or " + list[last]
	}
	return strings.Join(list, "")
}

// OnOff names the state of a switch.
func OnOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
