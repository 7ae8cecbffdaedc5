package account

import (
	"errors"
	"testing"
	"time"

	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
)

func TestAPlanTakesItsStepsInOrder(t *testing.T) {
	for _, goal := range []Goal{Establish, Move, Recover, Renew} {
		plan := Plan{Goal: goal, Step: goal.Steps()[0]}
		for _, step := range goal.Steps() {
			if again := plan.next(failed, "no answer"); plan.Step != step || again.Step != step || again.Stopped || step.Describe() == "" {
				t.Fatalf("%s: at %s, want %s", goal, plan.Step, step)
			}
			plan = plan.next(succeeded, "")
		}
		if plan.Step != Done {
			t.Errorf("%s ended at %s", goal, plan.Step)
		}
	}
}

func TestWhatAFailureMeans(t *testing.T) {
	for _, c := range []struct {
		step Step
		err  error
		want outcome
	}{
		{Publish, errors.New("no answer"), failed},
		{Publish, fault.New(fault.BadRelay, "not our route"), failed},
		{Publish, protocol.Errorf(protocol.TemporarilyUnavailable, "no replica"), failed},
		{Publish, protocol.Errorf(protocol.StateConflict, "nothing is staged"), outdated},
		{Publish, errLapsed, outdated},
		{Stage, protocol.Errorf(protocol.StaleState, "older"), outdated},
		{Stage, protocol.Errorf(protocol.Forbidden, "full"), refused},
		{Stage, errOtherRelay, refused},
		{Profile, protocol.Errorf(protocol.Forbidden, "there is no way back"), failed},
	} {
		if got := judge(Plan{Goal: Move, Step: c.step}, c.err); got != c.want {
			t.Errorf("%v at %s: got %d, want %d", c.err, c.step, got, c.want)
		}
	}
}

func TestStagingIsRepeatedOnlyAFewTimes(t *testing.T) {
	now := time.Now()
	plan := Plan{Goal: Move, Step: Publish, StagedUntil: now.Add(time.Minute)}
	if !plan.stagedLongEnough(now) || plan.stagedLongEnough(now.Add(time.Second)) {
		t.Error("a minute must be left")
	}
	for i := 1; i <= maxStagings; i++ {
		if plan = plan.next(outdated, "lapsed"); plan.Step != Stage || plan.Stopped != (i == maxStagings) {
			t.Fatalf("after %d: %+v", i, plan)
		}
	}
}
