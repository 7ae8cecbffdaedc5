package tui

import "github.com/godwit-im/godwit/tui/internal/action"

type (
	// Service is the means to stay online with no screen.
	Service = action.Service
	// ServiceState is how a [Service] is doing.
	ServiceState = action.ServiceState
)
