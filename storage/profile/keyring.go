package profile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	keyringService = "godwit"
	// keyringQuick is how long a keyring takes at most, unless it has put up a prompt.
	keyringQuick = time.Second
)

// KeyringWait is called when the OS keyring is slow to answer, as a locked one is. The wait lasts until
// the context that it returns ends. A process has one keyring, and may set this before any use of it.
var KeyringWait = func() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), 2*time.Minute)
}

var errKeyringSilent = fmt.Errorf("%w: it has not answered, so it may be waiting to be unlocked", ErrKeyring)

// askKeyring bounds a call, which cannot be stopped: one that is given up runs on by itself. refusal
// is the keyring's own error, and silence says why there has been no answer.
func askKeyring(ctx context.Context, call func() (string, error)) (text string, refusal, silence error) {
	type answer struct {
		text string
		err  error
	}
	answered, slow := make(chan answer, 1), time.After(keyringQuick)
	go func() {
		text, err := call()
		answered <- answer{text, err}
	}()
	for limit := context.Background(); ; {
		select {
		case a := <-answered:
			return a.text, a.err, nil
		case <-slow:
			var cancel context.CancelFunc
			limit, cancel = KeyringWait()
			defer cancel() // slow fires once
		case <-limit.Done():
			return "", nil, unanswered(limit)
		case <-ctx.Done():
			return "", nil, unanswered(ctx)
		}
	}
}

func unanswered(ended context.Context) error {
	if errors.Is(ended.Err(), context.Canceled) {
		return context.Canceled
	}
	return errKeyringSilent
}

func keyringGet(ctx context.Context, id string) (string, error) {
	text, refusal, silence := askKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, id) })
	if refusal != nil {
		return "", fmt.Errorf("%w: %w", ErrKeyring, refusal)
	}
	return text, silence
}

// keyringSet reports false if there is no keyring that works. Silence is an error: the user has one,
// and must not be given less protection for having missed its prompt.
func keyringSet(id, text string) (stored bool, err error) {
	_, refusal, silence := askKeyring(context.Background(), func() (string, error) { return "", keyring.Set(keyringService, id, text) })
	return refusal == nil && silence == nil, silence
}

// keyringDelete may fail: without its key file, the entry opens nothing.
func keyringDelete(id string) {
	_, _, _ = askKeyring(context.Background(), func() (string, error) { return "", keyring.Delete(keyringService, id) })
}
