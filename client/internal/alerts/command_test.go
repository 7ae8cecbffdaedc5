//go:build unix

package alerts

import (
	"testing"
	"time"
)

func TestACommandThatHangsIsStopped(t *testing.T) {
	c := &Command{timeout: time.Millisecond, jobs: make(chan job, maxQueued)}
	if err := c.execute(t.Context(), job{command: []string{"sleep", "1000"}}); err == nil || err.Error() != "it was stopped after 1ms" {
		t.Errorf("got %v", err)
	}
	for i := range maxQueued + 1 {
		c.queue([]string{"true"}, Event{Messages: i})
	}
	if oldest := <-c.jobs; oldest.event.Messages != 1 {
		t.Errorf("the oldest is %+v", oldest)
	}
}
