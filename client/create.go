package client

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/engine"
	"github.com/godwit-im/godwit/client/internal/fault"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/reach"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/way"
	"github.com/godwit-im/godwit/crypto/neo"
	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/internal/addrguard"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
	"github.com/godwit-im/godwit/storage/profile"
)

// Create makes a profile and its account, and returns once the relay has accepted it. If the relay
// refuses or cannot be reached, nothing is left behind. If ctx ends midway, the error is
// [CodeUnfinished] and the next [Open] goes on.
func Create(ctx context.Context, options Options, setup Setup) (*Client, error) {
	if Exists(options.Dir) {
		return nil, public(profile.ErrExists)
	}
	seed, err := newSeed(setup)
	if err != nil {
		return nil, public(err)
	}
	_, missing := os.Stat(options.Dir)
	invited, err := findHome(ctx, options, setup, &seed)
	if err != nil {
		tidy(options.Dir, missing != nil)
		return nil, public(unreachableIfLate(ctx, err))
	}
	now := options.config().Now()
	if err := profile.Create(options.Dir, setup.Passphrase, options.Keyring, func(tx *profile.Tx) error {
		notes := string(seed.Plant(tx, now))
		if history.PutChat(tx, notes, history.Direct, history.Look{Name: "Notes to self"}, now); seed.Recover && !options.recovering {
			history.AddNotice(tx, notes, history.NoticeGap, "Your history, groups and channels are missing: the phrase alone does not bring them back. A backup does.", now)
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
	if invited {
		_, err = c.AddContact(context.WithoutCancel(ctx), setup.Link, "")
	}
	if err == nil {
		err = do(ctx, c, waitMoveOp, none{})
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
		_ = os.RemoveAll(filepath.Join(dir, relayFolder))
		_ = os.RemoveAll(filepath.Join(dir, torFolder))
		_ = os.Remove(filepath.Join(dir, "run"))
		_ = os.Remove(dir)
	}
}

// unreachableIfLate words the end of ctx, for a step that changes nothing.
func unreachableIfLate(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && errors.Is(err, ctx.Err()) {
		return &Error{CodeUnreachable, "the relay did not answer in time", "check the network, and that the relay is running"}
	}
	return err
}

func newSeed(setup Setup) (seed account.Seed, err error) {
	seed = account.Seed{NeoRPC: strings.TrimSpace(setup.NeoRPC), Recover: setup.Recover || setup.Phrase != ""}
	chosen, err := ParseReach(string(cmp.Or(setup.Reach, map[bool]Reach{true: LocalNetwork, false: ThisComputer}[setup.LAN])))
	if seed.Reach = reach.Choice(chosen); chosen == OverTor {
		err = way.TorMissing()
	}
	if err != nil {
		return seed, err
	}
	if seed.Name, err = cleanName("the name", setup.Name); err != nil {
		return seed, err
	}
	if seed.Name == "" && !seed.Recover {
		return seed, &Error{CodeBadInput, "the name is empty", "give the name that others should see"}
	}
	words := phrase.New()
	switch {
	case setup.Key != nil && setup.Phrase != "":
		return seed, &Error{Code: CodeBadInput, Message: "give a phrase or a key, not both"}
	case setup.Key != nil:
		if seed.Key, err = neo.NewKey(setup.Key); err != nil {
			return seed, &Error{Code: CodeBadInput, Message: err.Error()}
		}
		return seed, nil
	case seed.Recover:
		if words, err = phrase.Parse(setup.Phrase); err != nil {
			return seed, &Error{Code: CodeBadPhrase, Message: err.Error()}
		}
	}
	seed.Phrase, seed.Key = string(words), words.Key()
	return seed, nil
}

// findHome settles the network, and finds a relay that admits the account. invited reports whether
// the link is a contact invite.
func findHome(ctx context.Context, options Options, setup Setup, seed *account.Seed) (invited bool, err error) {
	if setup.Network != "" {
		if seed.Network, err = protocol.NetworkByName(setup.Network); err != nil {
			return false, &Error{Code: CodeBadInput, Message: session.Explain(err)}
		}
	}
	var candidates []account.Destination
	var linked protocol.Network
	switch kind, _ := link.KindOf(setup.Link); {
	case kind == link.KindInvite:
		invite, err := link.ParseInvite(setup.Link, seed.Network)
		if err == nil {
			err = link.CheckExpiry(invite.Invite.ExpiresAt, options.config().Now())
		}
		if err != nil {
			return false, err
		}
		if invited, linked = true, invite.Relay.Network; invite.Relay.Endpoint != "" && !notWorthAsking(invite.Relay, options) {
			candidates = append(candidates, destinationOf(invite.Relay))
		}
	case !protocol.Blank(setup.Link) && setup.Link != Embedded:
		to, network, err := parseDestination(setup.Link, seed.Network)
		if err != nil {
			return false, err
		}
		candidates, linked = append(candidates, to), network
	}
	if seed.Network, err = protocol.ParseNetwork(string(cmp.Or(seed.Network, linked, protocol.OpenNetwork))); err != nil {
		return false, &Error{CodeBadLink, "this invite is for a network that Godwit does not know", "name its network"}
	}
	dialer, err := engine.NewDialer(seed.Network, seed.NeoRPC, options.config())
	if err != nil {
		return false, err
	}
	defer dialer.Way.Close()
	dialer.Way.SetTorAlone(seed.Reach == reach.Onion)
	if err := needsTor(dialer.Way, setup.Link, account.Home{}); err != nil {
		return false, err
	}
	anywhere := invited || len(candidates) == 0
	if anywhere && dialer.Registry != nil {
		listed, err := dialer.Registry.List(ctx)
		if err != nil {
			return false, err
		}
		for _, target := range listed {
			candidates = append(candidates, account.Destination{Home: account.Home{Target: target}})
		}
	}
	err = &Error{CodeNotAllowed, "there is no relay to put the account on", "give a relay link"}
	for _, to := range candidates {
		if seed.To, err = tryHome(ctx, dialer, seed.Key, to, invited); err == nil || ctx.Err() != nil {
			return invited, err
		}
	}
	if anywhere && dialer.Registry == nil && options.StartRelay != nil && fault.CodeOf(err) != fault.WrongClock {
		seed.To = account.Destination{Home: account.Home{Embedded: true}}
		return invited, nil
	}
	return false, err
}

// notWorthAsking reports whether an invite's relay is all but sure to turn a newcomer away, after the
// long wait for Tor: it is at somebody's home, and the invite has no token.
func notWorthAsking(relay link.Relay, options Options) bool {
	return len(relay.Token) == 0 && addrguard.Onion.Any(relay.Endpoints()) && options.StartRelay != nil
}

// tryHome has a relay agree to take the account.
func tryHome(ctx context.Context, dialer *session.Dialer, key *neo.Key, to account.Destination, invited bool) (account.Destination, error) {
	conn, err := dialer.Connect(ctx, to.Target)
	if err != nil {
		return to, err
	}
	defer conn.Close()
	if invited && conn.Info.Embedded && len(to.Token) == 0 {
		return to, &Error{Code: CodeRefused, Message: "the inviter's relay runs only while their Godwit does"}
	}
	to.Target, to.Name = conn.Target(), conn.Info.Name
	return to, account.Admit(ctx, conn, key, to.Token)
}
