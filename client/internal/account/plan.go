package account

import (
	"slices"
	"time"

	"github.com/godwit-im/godwit/protocol"
)

// Goal is what a plan is for.
type Goal string

// The goals. All take the same steps, but for those that they have no need of.
const (
	Establish Goal = "establish"
	Move      Goal = "move"
	Recover   Goal = "recover"
	Renew     Goal = "renew"
)

// Step is a stage of a plan:
//
//	drain → stage → publish → sign-in → profile → tell → catch-up → done
//	          ↑________|  if the staged state lapses, or the route is refused as stale
//
// The home changes in the commit that ends publish.
type Step string

// The steps.
const (
	Drain   Step = "drain"
	Stage   Step = "stage"
	Publish Step = "publish"
	SignIn  Step = "sign-in"
	Profile Step = "profile"
	Tell    Step = "tell"
	CatchUp Step = "catch-up"
	Done    Step = "done"
)

// Steps returns the steps that a goal takes, without [Done].
func (g Goal) Steps() []Step {
	switch g {
	case Move:
		return []Step{Drain, Stage, Publish, SignIn, Profile, Tell, CatchUp}
	case Recover:
		return []Step{Stage, Publish, SignIn, Profile, Tell, CatchUp}
	}
	return []Step{Stage, Publish, SignIn, Profile}
}

// Describe says what a step does.
func (s Step) Describe() string {
	return map[Step]string{
		Drain:   "Fetch what is waiting at the old relay",
		Stage:   "Register your devices",
		Publish: "Make it your home",
		SignIn:  "Sign in",
		Profile: "Publish your name",
		Tell:    "Tell your contacts' relays",
		CatchUp: "Catch up",
	}[s]
}

const (
	// minStaged is how long a staged state must still last for a route to be published on it.
	minStaged   = 60 * time.Second
	maxStagings = 4
)

// Plan is the stored state of the machine.
type Plan struct {
	Goal      Goal
	Step      Step
	To        Home
	Token     []byte `json:",omitzero"`
	StartedAt time.Time
	// Override lets the plan replace a route that names some other relay.
	Override bool `json:",omitzero"`

	// Devices and Draft are stored before they are sent, and resent as they are while their outcome is unknown.
	Devices protocol.DeviceState `json:",omitzero"`
	Draft   protocol.Route       `json:",omitzero"`
	// StagedUntil is by this computer's clock. It is zero if the relay took the state as its own account's.
	StagedUntil time.Time `json:",omitzero"`
	Stagings    int       `json:",omitzero"`

	// Problem is why the last try failed. If Stopped, there is no next try until the user says so.
	Problem string `json:",omitzero"`
	Stopped bool   `json:",omitzero"`
}

// outcome is what came of trying a step.
type outcome int

const (
	succeeded outcome = iota
	outdated          // what was signed is stale or has lapsed: sign afresh
	failed            // try again as it is
	refused           // stop
)

// next applies the outcome of a try.
func (p Plan) next(o outcome, problem string) Plan {
	p.Problem = problem
	switch o {
	case succeeded:
		steps := append(p.Goal.Steps(), Done)
		p.Step = steps[slices.Index(steps, p.Step)+1]
	case outdated:
		p.Step, p.Devices, p.Draft, p.StagedUntil = Stage, protocol.DeviceState{}, protocol.Route{}, time.Time{}
		p.Stagings++
		p.Stopped = p.Stagings >= maxStagings
	case refused:
		p.Draft, p.Stopped = protocol.Route{}, true
	}
	return p
}

// stagedLongEnough reports whether a route may be published now.
func (p Plan) stagedLongEnough(now time.Time) bool {
	return p.StagedUntil.IsZero() || p.StagedUntil.Sub(now) >= minStaged
}

// onlyRenews reports whether the plan has no say in where the account lives.
func (p Plan) onlyRenews() bool { return p.Goal == Renew && !p.Override }

// Arrived reports whether the account's home is the plan's target already.
func (p Plan) Arrived() bool { return p.Step != Drain && p.Step != Stage && p.Step != Publish }
