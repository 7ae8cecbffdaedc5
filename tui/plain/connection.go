package plain

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func relayName(r client.Relay) string { return cmp.Or(r.Name, r.Endpoint, "your own relay") }

func (s *session) sayStatus(ctx context.Context, _ string) error {
	status, err := s.client.Status(ctx)
	if err != nil {
		return err
	}
	unread, err := s.client.Unread(ctx)
	if err != nil {
		return err
	}
	s.say("You are in %s. %s, and %s.", chatName(s.chat), words.Count(unread.Total, "unread message"), words.Count(unread.Requests, "request"))
	s.say("%s%s.", words.Capital(string(status.Connection)), when{
		{status.Reason != "", status.Reason}, {!status.LastSync.IsZero(), "last fetched " + s.moment(status.LastSync)},
		{status.Queued > 0, fmt.Sprint(status.Queued, " queued")}, {status.Failed > 0, fmt.Sprint(status.Failed, " failed")}, {status.Fault != "", status.Fault},
		{status.Alone != "", status.Alone}, {status.Tor != "", status.Tor},
	}.words())
	s.announceNetwork(client.Status{Tor: status.Tor}, status)
	if status.Move != nil {
		s.say("%s", moveWords(status.Move))
	}
	return nil
}

func (s *session) reconnect(ctx context.Context, _ string) error {
	return s.do(ctx, "Trying now.", s.client.Reconnect)
}

func moveWords(m *client.Move) string {
	switch {
	case m == nil:
		return ""
	case m.Done():
		return "Your account now lives on " + relayName(m.To) + "."
	case m.Stopped:
		return "The move has stopped: " + m.Problem + ". Type /move resume or /move abandon."
	}
	return fmt.Sprintf("Moving, step %d of %d: %s%s.", m.Current+1, len(m.Steps), m.Steps[m.Current], when{{m.Problem != "", "held up: " + m.Problem}}.words())
}

func (s *session) move(ctx context.Context, arg string) error {
	link, err := s.needed(arg, "Paste the link of the relay to move to, or type embedded for your own.")
	switch word := strings.ToLower(link); {
	case err != nil:
		return err
	case word == "resume":
		return s.do(ctx, "Going on.", s.client.ResumeMove)
	case word == "abandon":
		return s.do(ctx, "The move is abandoned.", s.client.AbandonMove)
	case word == client.Embedded:
		link = word
	}
	relay, err := within(ctx, func(ctx context.Context) (client.Relay, error) { return s.client.InspectRelay(ctx, link) })
	if err != nil {
		return err
	}
	s.say("The relay %s is reachable from %s, answers in %d milliseconds, keeps messages for %s%s.", relayName(relay), words.Reach(relay.Reach),
		relay.RoundTripMillis, words.Count(relay.RetentionDays, "day"), when{{relay.Groups, "hosts groups"}, {relay.Channels, "hosts channels"}}.words())
	if err := s.confirm("Your contacts and history move with you, and groups and channels stay on their hosts. Move there?"); err != nil {
		return err
	}
	return s.do(ctx, "You can go on chatting meanwhile.", func(ctx context.Context) error { return s.client.Move(ctx, link) })
}

func (s *session) followRelay(ctx context.Context, _ string) error {
	if s.status.RetireTo == "" {
		return refusal("your relay has not asked you to move", "")
	}
	return s.move(ctx, s.status.RetireTo)
}
