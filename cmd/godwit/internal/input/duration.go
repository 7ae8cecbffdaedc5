package input

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a flag's value: a positive Go duration that may start with days, as in "1d12h".
type Duration time.Duration

var (
	daysPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)d(.*)$`)
	errDuration = errors.New("a duration is above zero and has a unit, as in 45s, 10m, 12h or 7d")
)

// Set parses text.
func (d *Duration) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	var days float64
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		days, _ = strconv.ParseFloat(match[1], 64)
		text = match[2]
		if text == "" {
			text = "0"
		}
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || days == 0 && rest == 0 {
		return errDuration
	}
	if days*float64(day)+float64(rest) >= math.MaxInt64 {
		return errors.New("that is longer than 292 years")
	}
	*d = Duration(time.Duration(days*float64(day)) + rest)
	return nil
}

func (d *Duration) String() string {
	switch value := time.Duration(*d); {
	case value == 0:
		return "0"
	case value%day == 0:
		return strconv.Itoa(int(value/day)) + "d"
	default:
		return value.String()
	}
}

// Type names the value in help.
func (*Duration) Type() string { return "DURATION" }
