package client_test

import (
	"testing"

	"go.uber.org/goleak"
)

// TestMain fails the run if any client or relay that a test has closed leaves a goroutine behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
