package testclient

import (
	"context"
	"errors"
	"sync"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/protocol"
)

// Calls counts the calls that relays have carried out for a client, and can lose their answers.
type Calls struct {
	mu     sync.Mutex
	counts map[string]int
	lost   string
}

// Watch is the [Option] that starts counting, from nothing.
func (c *Calls) Watch(o *client.Options) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts = map[string]int{}
	o.Hooks.Answered = c.answered
}

func (c *Calls) answered(method string, _ func(context.Context) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[method]++
	if method == c.lost {
		return errors.New("the answer was lost")
	}
	return nil
}

// Of returns how many calls of these methods there have been.
func (c *Calls) Of(methods ...protocol.Method) (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range methods {
		count += c.counts[m.Name]
	}
	return count
}

// Lose loses every answer to one method from now on, or with the zero value none.
func (c *Calls) Lose(method protocol.Method) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lost = method.Name
}
