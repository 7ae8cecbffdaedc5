package plain

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// askReach takes a number or a reach's name. An empty line is the narrowest.
func (s *session) askReach() (client.Reach, error) {
	for i, c := range words.ReachChoices {
		s.say("%d: %s. %s", i+1, c.Who, c.About)
	}
	for {
		answer, err := s.ask("Who do you want to talk to? Type a number; an empty line is 1.")
		if err != nil || answer == "" {
			return client.ThisComputer, err
		}
		if n, _ := strconv.Atoi(answer); 1 <= n && n <= len(words.ReachChoices) {
			return words.ReachChoices[n-1].Reach, nil
		}
		if reach, err := client.ParseReach(answer); err == nil {
			return reach, nil
		}
	}
}

func (s *session) reach(ctx context.Context, arg string) error {
	if arg != "" {
		if err := s.client.SetReach(ctx, client.Reach(arg)); err != nil {
			return err
		}
	}
	r, err := within(ctx, s.client.Reachability)
	if err != nil {
		return err
	}
	s.say("Chosen: %s. Your relay can be reached from %s, at %s. %s", r.Chosen, words.Reach(r.Reach), strings.Join(r.Addresses, ", "), words.ReachTrouble(r))
	if r.Embedded && r.Chosen == client.Internet {
		s.say("Your links show your IP address.")
	}
	return nil
}

// cautionOf says what to know before passing on a link.
func (s *session) cautionOf(link client.Reach) {
	caution := words.LinkCaution(link, s.status.Reach)
	if !link.Far() && s.status.Reach.Embedded {
		caution += " /reach lan, /reach public or /reach onion widens that."
	}
	s.warn(caution)
}

// announceNetwork says what has changed about the way to other people.
func (s *session) announceNetwork(last, next client.Status) {
	switch {
	case next.Tor != "" && (last.Tor == "" || !strings.HasSuffix(next.Tor, "%") && next.Tor != last.Tor):
		s.say("%s", words.Sentence(next.Tor))
	case next.Reach.Embedded && next.Reach.Reach.Far() && last.Reach.Progress != "" && !last.Reach.Works():
		s.say("You can now be reached from %s.", words.Reach(next.Reach.Reach))
	}
	for _, u := range next.Unreached {
		if !slices.Contains(last.Unreached, u) {
			s.say("%s %s", words.Sentence(u.Message), words.Sentence(u.Hint))
		}
	}
}
