package input

import (
	"strconv"
	"time"

	"github.com/godwit-im/godwit/internal/duration"
)

const day = 24 * time.Hour

// Duration is a flag's value: a positive Go duration that may start with days, as in "1d12h".
type Duration time.Duration

// Set parses text.
func (d *Duration) Set(text string) error {
	value, err := duration.Parse(text)
	if err == nil {
		*d = Duration(value)
	}
	return err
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
