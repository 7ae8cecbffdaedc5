package api

import (
	"io"
	"net/http"
	"time"

	"github.com/godwit-im/godwit/internal/pace"
)

// stall is how long the body of a request or an answer may stand still.
const stall = time.Minute

// SlowBody returns a request's body, which may take as long as it keeps moving. The server's own
// deadlines are for small requests.
func SlowBody(w http.ResponseWriter, body io.Reader) io.Reader {
	return &slowBody{body, http.NewResponseController(w), pace.ForReading(stall)}
}

type slowBody struct {
	body    io.Reader
	control *http.ResponseController
	budget  pace.Budget
}

func (b *slowBody) Read(p []byte) (int, error) {
	return b.budget.Spend(func(deadline time.Time) (int, error) {
		_, _ = b.control.SetReadDeadline(deadline), b.control.SetWriteDeadline(deadline.Add(stall)) // the read fails too
		return b.body.Read(p)
	})
}

// SlowAnswer returns w for an answer that may take as long as it keeps moving.
func SlowAnswer(w http.ResponseWriter) http.ResponseWriter {
	return &slowAnswer{w, http.NewResponseController(w), pace.ForWriting(stall)}
}

type slowAnswer struct {
	http.ResponseWriter
	control *http.ResponseController
	budget  pace.Budget
}

func (a *slowAnswer) Write(p []byte) (written int, err error) {
	for err == nil && written < len(p) {
		var n int
		n, err = a.budget.Spend(func(deadline time.Time) (int, error) {
			_ = a.control.SetWriteDeadline(deadline) // the write fails too
			return a.ResponseWriter.Write(p[written:min(written+2*pace.Stride, len(p))])
		})
		written += n
	}
	return written, err
}
