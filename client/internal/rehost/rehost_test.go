package rehost_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/test/testnet"
	"github.com/godwit-im/godwit/test/testnet/testclient"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// owner returns a user with a group of each name, on her home relay.
func owner(t *testing.T, names ...string) (alice *testclient.User, groups []string) {
	t.Parallel()
	alice = testclient.New(t, "Alice", testnet.Relay(t).Link())
	for _, name := range names {
		groups = append(groups, must(alice.CreateGroup(t.Context(), client.NewGroup{Name: name})).ID)
	}
	return alice, groups
}

func wantLeftBehind(t *testing.T, u *testclient.User, to *testnet.Server, want ...string) {
	t.Helper()
	var names []string
	for _, chat := range must(u.LeftBehind(t.Context(), to.Link())) {
		names = append(names, chat.Name)
	}
	if !slices.Equal(names, want) {
		t.Errorf("left behind: %q, want %q", names, want)
	}
}

// failAt reopens the profile so that a step always fails.
func failAt(u *testclient.User, step string) {
	u.Open(func(o *client.Options) {
		o.Hooks.Step = func(name string) error {
			if name == step {
				return errors.New("stopped by the test")
			}
			return nil
		}
	})
}

func heldUp(s client.Status) bool { return s.Move != nil && s.Move.Problem != "" }

func TestOnlyTheChosenGoAlong(t *testing.T) {
	alice, groups := owner(t, "crew", "band")
	ctx, next := testclient.Context(t), testnet.Relay(t)
	team := must(alice.CreateGroup(ctx, client.NewGroup{Name: "work", Team: true})).ID
	must(alice.CreateGroup(ctx, client.NewGroup{Name: "lounge", In: team}))
	wantLeftBehind(t, alice, next, "band", "crew", "work")
	if err := alice.MoveWith(ctx, next.Link(), []string{alice.ID}); client.ErrorCode(err) != client.CodeBadInput {
		t.Errorf("moving with a chat that is no group: %v", err)
	}

	alice.Must(errors.Join(alice.MoveWith(ctx, next.Link(), groups[:1]), alice.WaitMove(ctx)))
	move := must(alice.Status(ctx)).Move
	if !move.Done() || move.Steps[len(move.Steps)-1] != "Move the group crew" || move.Chats[0].Refusal != "" {
		t.Errorf("the move is %+v", move)
	}
	wantLeftBehind(t, alice, next, "band", "work")

	alice.Must(errors.Join(alice.MoveWith(ctx, next.Link(), []string{groups[0], groups[1], team}), alice.WaitMove(ctx)))
	wantLeftBehind(t, alice, next)
	alice.Open()
	if move := must(alice.Status(ctx)).Move; move != nil {
		t.Errorf("after a restart the move is %+v", move)
	}
}

func TestOneSyncFinishesAMoveThatWasCutOff(t *testing.T) {
	for _, step := range []string{"drain", "publish-done", "catch-up", "group.create", "group.close"} {
		t.Run(step, func(t *testing.T) {
			alice, groups := owner(t, "crew", "band")
			ctx, next := testclient.Context(t), testnet.Relay(t)
			failAt(alice, step)
			alice.Must(alice.MoveWith(ctx, next.Link(), groups))
			alice.AwaitStatus(heldUp)
			failAt(alice, "none")
			must(alice.Sync(ctx))
			for _, id := range groups {
				if g := must(alice.Group(ctx, id)); !strings.Contains(next.Endpoint(), g.Host) || g.Move != nil {
					t.Errorf("%s is on %s, with the move %+v", g.Name, g.Host, g.Move)
				}
			}
		})
	}
}

func TestAnAbandonedMoveTakesNothingAlongLater(t *testing.T) {
	alice, groups := owner(t, "crew")
	ctx, next := testclient.Context(t), testnet.Relay(t)
	failAt(alice, "stage")
	alice.Must(alice.MoveWith(ctx, next.Link(), groups))
	alice.AwaitStatus(heldUp)
	alice.Must(alice.AbandonMove(ctx))
	failAt(alice, "none")
	alice.Must(errors.Join(alice.Move(ctx, next.Link()), alice.WaitMove(ctx)))
	wantLeftBehind(t, alice, next, "crew")
}

func TestARefusalIsNotedAndEndsTheMove(t *testing.T) {
	alice, groups := owner(t, "crew", "band")
	ctx, next := testclient.Context(t), testnet.Relay(t)
	failAt(alice, "catch-up")
	alice.Must(alice.MoveWith(ctx, next.Link(), groups))
	alice.AwaitStatus(heldUp)
	alice.Must(alice.CloseGroup(ctx, groups[0]))
	failAt(alice, "none")
	alice.Must(alice.WaitMove(ctx))
	if chats := must(alice.Status(ctx)).Move.Chats; chats[0].Refusal == "" || chats[1].Refusal != "" {
		t.Errorf("the chats are %+v", chats)
	}
}
