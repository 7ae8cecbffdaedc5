// Package date reads a day in the past as people type it.
package date

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Examples names some of the forms that [Parse] takes.
const Examples = "2026-12-24, 24 Dec, yesterday, mon or 3 days ago"

var (
	errInvalid = errors.New("a date looks like " + Examples)

	clockPattern   = regexp.MustCompile(`(?:^| |(\d)t)(?:at )?(\d\d?:\d\d)$`)
	agoPattern     = regexp.MustCompile(`^(\d{1,4}) ?(d|days?|w|weeks?|months?|y|years?)(?: ago)?$`)
	ordinalPattern = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b(?: of)?`)

	// Day and month with slashes and no leading year are missing, as countries disagree on their order.
	withYear    = []string{"2006-1-2", "2006/1/2", "2006-1", "2.1.2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "Jan 2006", "January 2006"}
	withoutYear = []string{"2.1.", "2.1", "2 Jan", "2Jan", "2 January", "Jan 2", "Jan2", "January 2", "Jan", "January"}
)

// Parse returns the start of a day in now's zone, or the time of day if one follows, as in "mon 14:30".
// A weekday, or a date with no year, is the latest one that has begun. It also takes RFC 3339.
func Parse(text string, now time.Time) (time.Time, error) {
	if exact, err := time.Parse(time.RFC3339, strings.TrimSpace(text)); err == nil {
		return exact, nil
	}
	text = strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " "))
	var clock time.Time
	if match := clockPattern.FindStringSubmatch(text); match != nil {
		var err error
		clock, err = time.Parse("15:04", match[2])
		if err != nil {
			return time.Time{}, errInvalid
		}
		text = strings.TrimSuffix(text, match[0]) + match[1]
		if text == "" {
			text = "today"
		}
	}
	// Days are counted in UTC, where each has a midnight.
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	day, ok := relative(text, today)
	if !ok {
		day, ok = calendar(text, today)
	}
	if !ok {
		return time.Time{}, errInvalid
	}
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location()), nil
}

func relative(text string, today time.Time) (time.Time, bool) {
	switch text {
	case "today":
		return today, true
	case "yesterday":
		return today.AddDate(0, 0, -1), true
	case "last week", "last month", "last year":
		text = "1" + strings.TrimPrefix(text, "last")
	}
	if match := agoPattern.FindStringSubmatch(text); match != nil {
		n, _ := strconv.Atoi(match[1])
		switch match[2][0] {
		case 'd':
			return today.AddDate(0, 0, -n), true
		case 'w':
			return today.AddDate(0, 0, -7*n), true
		case 'm':
			return monthsBefore(today, n), true
		}
		return monthsBefore(today, 12*n), true
	}
	name, last := strings.CutPrefix(text, "last ")
	for back := range 8 {
		day := today.AddDate(0, 0, -back)
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.Weekday().String()), name) && (back > 0 || !last) {
			return day, true
		}
	}
	return time.Time{}, false
}

// monthsBefore stops at the end of a month that is too short for the day.
func monthsBefore(day time.Time, n int) time.Time {
	earlier := day.AddDate(0, -n, 0)
	if earlier.Day() != day.Day() {
		return earlier.AddDate(0, 0, -earlier.Day())
	}
	return earlier
}

func calendar(text string, today time.Time) (time.Time, bool) {
	text = ordinalPattern.ReplaceAllString(text, "$1")
	if !strings.Contains(text, "september") {
		text = strings.Replace(text, "sept", "sep", 1)
	}
	for _, layout := range withYear {
		if day, err := time.Parse(layout, text); err == nil {
			return day, true
		}
	}
	const leapGap = 8 // the most years between two 29ths of February
	for year := today.Year(); year >= today.Year()-leapGap; year-- {
		for _, layout := range withoutYear {
			if day, err := time.Parse("2006 "+layout, strconv.Itoa(year)+" "+text); err == nil && !day.After(today) {
				return day, true
			}
		}
	}
	return time.Time{}, false
}
