package plain

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// welcome asks until there is an account.
func (s *session) welcome(ctx context.Context) error {
	s.say("Welcome to Godwit: private chat, end-to-end encrypted. /quit leaves at any time.")
	for {
		err := s.setUp(ctx)
		if s.client != nil {
			if account, err := s.client.Account(ctx); err == nil && account.Home.Embedded {
				s.say("%s", words.OwnRelay)
			}
			return nil
		}
		if !s.report(ctx, err) {
			return err
		}
	}
}

func (s *session) setUp(ctx context.Context) error {
	if kind, _ := client.LinkKind(s.options.Link); kind == "device" {
		link := s.options.Link
		s.options.Link = ""
		return s.joinAccount(ctx, link)
	}
	name, err := s.ask("What is your name? Others will see it. If you have an account, paste a link from your first device, or type /recover.")
	if err != nil || name == "" {
		return err
	}
	if strings.Contains(name, "://") {
		link := strings.Join(append([]string{name}, s.pastedRest()...), "\n")
		if _, err := client.LinkKind(link); err != nil {
			return err
		}
		s.options.Link = link
		s.say("That is a link, and it will be used.")
		return nil
	}
	setup, backup := client.Setup{Name: name}, ""
	switch {
	case strings.EqualFold(name, "/recover"):
		setup.Name = ""
		backup, err = s.askRecovery(&setup)
	case name[0] == '/':
		return refusal("there are no commands yet but /recover and /quit", "")
	}
	if err != nil {
		return err
	}
	// A group's or a channel's link is acted on once there is an account.
	if kind, _ := client.LinkKind(s.options.Link); kind == "invite" || kind == "relay" {
		setup.Link, s.options.Link = s.options.Link, ""
	} else if err := s.askHome(&setup); err != nil {
		return err
	} else if setup.Passphrase, err = s.askNewPassphrase(); err != nil {
		return err
	}
	if s.say("Setting up."); client.LinkReach(setup.Link) == client.OverTor {
		s.say("%s", words.NeedsTor)
	}
	if backup != "" {
		s.client, err = s.options.Recover(ctx, setup, client.Recovery{Path: backup, Progress: s.progress()})
	} else {
		s.client, err = s.options.Create(ctx, setup)
	}
	return err
}

func (s *session) askRecovery(setup *client.Setup) (backup string, err error) {
	s.say("Your other devices will lose access. Without a backup, only the contacts that your relay kept come back.")
	s.say("If you still have one of them, type /promote there instead.")
	if setup.Phrase, err = s.askPhrase(); err != nil || s.options.Recover == nil {
		return "", err
	}
	if backup, err = s.ask("Where is your backup file? An empty line goes on without one."); err != nil || backup == "" {
		return "", err
	}
	return files.Path(s.environ, backup)
}

func (s *session) askPhrase() (string, error) {
	phrase, err := s.needed("", "Type or paste the 24 words of your recovery phrase.")
	if err == nil {
		err = client.CheckPhrase(phrase)
	}
	return phrase, err
}

func (s *session) askHome(setup *client.Setup) (err error) {
	s.say("A relay holds your messages for you, and cannot read them. You can move to another later.")
	for {
		if setup.Link, err = s.askPasted("Paste an invite or a relay's link. An empty line hosts your own relay."); err != nil {
			return err
		}
		if setup.Link == "" {
			setup.Reach, err = s.askReach()
			return err
		}
		kind, err := client.LinkKind(setup.Link)
		if err == nil && kind != "invite" && kind != "relay" {
			err = refusal("that link is for a "+kind, "use it with /join once you have an account")
		}
		if err == nil {
			return nil
		}
		s.report(context.Background(), err)
	}
}

func (s *session) askNewPassphrase() (string, error) {
	for {
		first, err := s.askSecret("Type a passphrase for this profile, or an empty line for none.")
		if err != nil || first == "" {
			return "", err
		}
		if second, err := s.askSecret("Type it again."); err != nil || second == first {
			return first, err
		}
		s.say("The two differ.")
	}
}
