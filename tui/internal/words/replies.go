package words

import "strconv"

// Replies counts those of a thread.
func Replies(n int) string {
	switch n {
	case 0:
		return "no replies"
	case 1:
		return "1 reply"
	}
	return strconv.Itoa(n) + " replies"
}
