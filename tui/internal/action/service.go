package action

import "context"

// Service keeps Godwit online when no screen is open. Its methods are called from a call's work.
type Service interface {
	State(ctx context.Context) (ServiceState, error)
	// TurnOn sets it up, starts it and unlocks it. The passphrase is empty if the profile has none.
	TurnOn(ctx context.Context, passphrase string) error
	TurnOff(ctx context.Context) error
	// Share gives it the profile's new passphrase, if it needs that.
	Share(ctx context.Context, passphrase string)
	// FirstOffer is true once for a profile, and never if the service is installed by then.
	FirstOffer() bool
}

// ServiceState is how a [Service] is doing.
type ServiceState struct {
	Installed, Running bool
	// Summary follows "the service is". Lasts says, in sentences, what a logout or a boot does to it.
	Summary, Lasts string
}
