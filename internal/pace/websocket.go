package pace

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

// writePatience is how long a write may block before anything has been written.
const writePatience = 30 * time.Second

// Writer is the writing side of a WebSocket. A ping waits behind all that was written before it, in
// buffers that the writer cannot see into. So Writer puts one after every [Stride] bytes, and the
// other side answers as it reads along. It is safe for concurrent use.
type Writer struct {
	ws *websocket.Conn
	// Each ping carries written, and its pong brings that back as received.
	written, received atomic.Int64
	unanswered        atomic.Pointer[string]

	mu       sync.Mutex
	budget   Budget
	unmarked int
}

// NewWriter takes over ws's writes, and its handlers of pings and pongs, which call heard.
func NewWriter(ws *websocket.Conn, heard func()) *Writer {
	w := &Writer{ws: ws, budget: ForWriting(writePatience)}
	ws.SetPingHandler(func(ping string) error {
		heard()
		if w.unanswered.Swap(&ping) == nil {
			go w.answer() // the reader must not wait for a write
		}
		return nil
	})
	ws.SetPongHandler(func(pong string) error {
		heard()
		if n, err := strconv.ParseInt(pong, 10, 64); err == nil && w.received.Load() < n && n <= w.written.Load() {
			w.received.Store(n)
		}
		return nil
	})
	return w
}

// answer sends pongs until the latest ping has had one.
func (w *Writer) answer() {
	for {
		ping := w.unanswered.Load()
		if w.control(websocket.PongMessage, *ping) != nil || w.unanswered.CompareAndSwap(ping, nil) {
			return
		}
	}
}

func (w *Writer) control(kind int, text string) error {
	return w.ws.WriteControl(kind, []byte(text), time.Now().Add(writePatience+Hidden))
}

// Received returns how many bytes of messages the other side is known to have read.
func (w *Writer) Received() int64 { return w.received.Load() }

// Ping asks for a sign of life.
func (w *Writer) Ping() error {
	return w.control(websocket.PingMessage, strconv.FormatInt(w.written.Load(), 10))
}

// Mark gives a sign of life and asks for one. It is for a busy link, on which the other side's ping,
// or the answer to it, may be held up.
func (w *Writer) Mark() error {
	if err := w.control(websocket.PongMessage, ""); err != nil {
		return err
	}
	return w.Ping()
}

// Write sends a text message. After an error the connection is of no more use.
func (w *Writer) Write(message []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(message) <= Stride {
		return w.part(len(message), func() error { return w.ws.WriteMessage(websocket.TextMessage, message) })
	}
	out, err := w.ws.NextWriter(websocket.TextMessage)
	for err == nil && len(message) > 0 {
		n := min(len(message), Stride)
		err = w.part(n, func() error {
			if _, err := out.Write(message[:n]); err != nil || n < len(message) {
				return err
			}
			return out.Close()
		})
		message = message[n:]
	}
	return err
}

// part runs a write of n bytes.
func (w *Writer) part(n int, write func() error) error {
	_, err := w.budget.Spend(func(deadline time.Time) (int, error) {
		_ = w.ws.SetWriteDeadline(deadline) // only stores it
		err := write()
		w.written.Add(int64(n))
		w.unmarked += n
		if err == nil && w.unmarked >= Stride {
			w.unmarked, err = 0, w.Mark()
		}
		return n, err
	})
	return err
}
