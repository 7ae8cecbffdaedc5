// Package duration reads a length of time as people type it.
package duration

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	daysPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)d(.*)$`)
	errInvalid  = errors.New("a duration is above zero and has a unit, as in 45s, 10m, 12h or 7d")
)

// Parse reads a positive Go duration that may start with days, as in "1d12h". Spaces and letter case do not matter.
func Parse(text string) (time.Duration, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	var days float64
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		text = cmp.Or(match[2], "0")
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || days == 0 && rest == 0 {
		return 0, errInvalid
	}
	if days*float64(day)+float64(rest) >= math.MaxInt64 {
		return 0, errors.New("that is longer than 292 years")
	}
	return time.Duration(days*float64(day)) + rest, nil
}
