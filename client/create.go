package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/signup"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Create makes a profile and its account, and returns once the relay has accepted it. If the relay
// refuses or cannot be reached, nothing is left behind. If ctx ends midway, the error is
// [CodeUnfinished] and the next [Open] goes on.
//
// With a link to a group it also applies to that. The account lives where the link admits it, or on
// the embedded relay if the link admits nowhere.
func Create(ctx context.Context, options Options, setup Setup) (*Client, error) {
	if Exists(options.Dir) {
		return nil, public(profile.ErrExists)
	}
	seed, err := newSeed(setup)
	if err != nil {
		return nil, public(err)
	}
	_, missing := os.Stat(options.Dir)
	found, err := signup.FindHome(ctx, signup.Setup{
		Config: options.config().Config, Link: setup.Link, Network: setup.Network, CanEmbed: options.StartRelay != nil,
	}, &seed)
	if err != nil {
		tidy(options.Dir, missing != nil)
		return nil, public(unreachableIfLate(ctx, err))
	}
	if found.Admitted != nil {
		defer found.Admitted.Close()
	}
	options.admitted = found.Admitted
	now := options.config().Now()
	toGroup, notToGroup := link.ParseGroup(setup.Link, seed.Network)
	if err := profile.Create(options.Dir, setup.Passphrase, options.Keyring, func(tx *profile.Tx) error {
		notes := string(seed.Save(tx, now))
		history.PutChat(tx, notes, history.Direct, history.Look{Name: "Notes to self"}, now)
		if seed.Recover && !options.recovering {
			history.AddNotice(tx, notes, history.NoticeGap, "Your history, groups and channels are missing: the phrase alone does not bring them back. A backup does.", now)
		}
		if notToGroup == nil {
			groups.Expect(tx, toGroup, now.Add(time.Millisecond)) // so that it heads the chats
		}
		return nil
	}); err != nil {
		return nil, public(err)
	}
	access, err := profile.Unlock(options.Dir, func() (string, error) { return setup.Passphrase, nil })
	if err != nil {
		return nil, public(err)
	}
	c, err := open(context.WithoutCancel(ctx), options, access)
	if err != nil {
		return nil, err
	}
	if found.Invited {
		_, err = c.AddContact(context.WithoutCancel(ctx), setup.Link, "")
	}
	if err == nil {
		err = do(ctx, c, waitMoveOp, none{})
	}
	if err == nil && notToGroup == nil {
		_, _ = c.JoinGroup(ctx, setup.Link) // the account stands, and the group's chat says how this went
	}
	if err == nil {
		return c, nil
	}
	status, _ := c.Status(context.WithoutCancel(ctx))
	_ = c.Close() // the error that matters is the one above
	if errors.Is(err, ctx.Err()) {
		return nil, unfinished("the account is not set up on the relay yet", status)
	}
	discard(options.Dir, missing != nil)
	return nil, err
}

// discard removes a profile whose account no relay has taken.
func discard(dir string, withFolder bool) {
	if profile.Remove(dir) == nil {
		tidy(dir, withFolder)
	}
}

// tidy removes a folder that was made for a profile that has not come about.
func tidy(dir string, made bool) {
	if made {
		_ = os.RemoveAll(filepath.Join(dir, engine.RelayFolder))
		_ = os.RemoveAll(filepath.Join(dir, torFolder))
		_ = os.Remove(filepath.Join(dir, "run"))
		_ = os.Remove(dir)
	}
}

// unreachableIfLate words the end of ctx, for a step that changes nothing.
func unreachableIfLate(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && errors.Is(err, ctx.Err()) {
		return &Error{Code: CodeUnreachable, Message: "the relay did not answer in time", Hint: "check the network, and that the relay is running"}
	}
	return err
}

func newSeed(setup Setup) (seed account.Seed, err error) {
	seed = account.Seed{NeoRPC: strings.TrimSpace(setup.NeoRPC), Recover: setup.Recover || setup.Phrase != ""}
	chosen, err := ParseReach(string(cmp.Or(setup.Reach, map[bool]Reach{true: LocalNetwork, false: ThisComputer}[setup.LAN])))
	seed.Reach = chosen
	if chosen == OverTor {
		err = way.TorMissing()
	}
	if err != nil {
		return seed, err
	}
	seed.Name, err = cleanName("the name", setup.Name)
	if err != nil {
		return seed, err
	}
	if seed.Name == "" && !seed.Recover {
		return seed, &Error{Code: CodeBadInput, Message: "the name is empty", Hint: "give the name that others should see"}
	}
	words := phrase.New()
	switch {
	case setup.Key != nil && setup.Phrase != "":
		return seed, &Error{Code: CodeBadInput, Message: "give a phrase or a key, not both"}
	case setup.Key != nil:
		seed.Key, err = neo.NewKey(setup.Key)
		if err != nil {
			return seed, &Error{Code: CodeBadInput, Message: err.Error()}
		}
		return seed, nil
	case seed.Recover:
		words, err = phrase.Parse(setup.Phrase)
		if err != nil {
			return seed, &Error{Code: CodeBadPhrase, Message: err.Error()}
		}
	}
	seed.Phrase, seed.Key = string(words), words.Key()
	return seed, nil
}
