package plain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// remembered is how many messages keep their numbers.
const remembered = 5000

// numbering gives each message that is read out a number for commands to name it by. No number is used twice.
type numbering struct {
	last     int
	byID     map[string]int
	byNumber map[int]client.Message // as last told
}

// told notes a message as the user now knows it, and returns its number.
func (n *numbering) told(m client.Message) int {
	if n.byID == nil {
		n.byID, n.byNumber = map[string]int{}, map[int]client.Message{}
	}
	if n.byID[m.ID] == 0 {
		n.last++
		n.byID[m.ID] = n.last
		delete(n.byID, n.byNumber[n.last-remembered].ID)
		delete(n.byNumber, n.last-remembered)
	}
	n.byNumber[n.byID[m.ID]] = m
	return n.byID[m.ID]
}

// leadingNumber splits a number off the start of text. It is 0 if there is none.
func leadingNumber(text string) (number int, rest string) {
	first, rest, _ := strings.Cut(text, " ")
	if number, err := strconv.Atoi(strings.TrimSuffix(first, ".")); err == nil && number > 0 {
		return number, strings.TrimSpace(rest)
	}
	return 0, text
}

func (s *session) moment(t time.Time) string {
	return words.Moment(t, words.Now{Time: time.Now(), Twelve: s.chosen.TimeFormat == "12h"})
}

// tagged adds what tells a person from another of the same name.
func tagged(name, tag string) string {
	if tag == "" {
		return name
	}
	return fmt.Sprintf("%s (address %s)", name, strings.ReplaceAll(tag, "…", " to "))
}

func chatName(c client.Chat) string {
	switch {
	case c.Self:
		return "your notes"
	case c.Kind == client.Group:
		return "group " + c.Name
	case c.Kind == client.Channel:
		return "public channel " + c.Name
	}
	return "chat with " + tagged(c.Name, c.Tag)
}

func stateWords(r client.Receipt) string {
	state := map[client.State]string{
		client.Queued: "queued", client.Submitting: "sending", client.SubmissionUnknown: "unconfirmed, being sent again",
		client.RelayAccepted: "at your relay", client.TargetAccepted: "delivered", client.Failed: "failed", client.Canceled: "canceled",
	}[r.State]
	if r.State == client.Failed && r.MayHaveArrived {
		state += ", but may have arrived"
	}
	if r.Reason != "" {
		state += " (" + r.Reason + ")"
	}
	return state
}

func reactionWords(list []client.Reaction) string {
	var parts []string
	for _, r := range list {
		parts = append(parts, r.Emoji+" from "+strings.Join(r.Names, " and "))
	}
	return strings.Join(parts, ", ")
}

// when lists the words whose conditions hold.
type when []struct {
	holds bool
	word  string
}

func (list when) words() (text string) {
	for _, item := range list {
		if item.holds {
			text += ", " + item.word
		}
	}
	return text
}

// tell reads out a message. where names its chat, if that is not the open one. Its further lines are
// indented, so that none can pass for a line of Godwit's or of somebody else's.
func (s *session) tell(m client.Message, where string) {
	number := s.numbers.told(m)
	if where != "" {
		where = ", in " + where
	}
	if m.Notice != "" {
		s.say("%d. Notice%s, %s: %s", number, where, s.moment(m.SentAt), m.Text)
		if m.Notice == client.NoticeReconnect {
			s.say("/accept in that chat answers it.")
		}
		return
	}
	if m.Blocked {
		s.say("%d. %s%s, %s: blocked message.", number, words.Sender(m.Name, m.Mine), where, s.moment(m.SentAt))
		return
	}
	quote := cmp.Or(m.Quote, &client.Quote{})
	about := when{
		{m.Quote != nil, fmt.Sprintf("replying to %s, %q", words.Sender(quote.Name, quote.Mine), fmt.Sprintf("%.40s", inert.Line(quote.Text)))},
		{m.Mention, "mentions you"},
		{m.Edited, "edited"},
		{m.State != "" && !m.Seen, stateWords(m.Receipt)},
		{m.Seen, "read"},
		{!m.ExpiresAt.IsZero(), "disappearing"},
		{m.Waiting, "waiting for its key"},
	}.words()
	lines := strings.Split(inert.Text(m.Text), "\n")
	s.say("%d. %s%s, %s%s: %s", number, words.Sender(m.Name, m.Mine), where, s.moment(m.SentAt), about, lines[0])
	for _, line := range lines[1:] {
		s.say("    %s", line)
	}
	if s.tellFiles(number, m.Files); len(m.Reactions) > 0 {
		s.say("Reactions to message %d: %s.", number, reactionWords(m.Reactions))
	}
}

func requestWords(r client.Request) string {
	who := tagged(r.Name, client.ShortID(r.Account))
	var text string
	switch {
	case !r.Incoming:
		text = "You asked " + who + when{{r.State != "", stateWords(r.Receipt)}}.words() + "."
	case r.Kind == client.ContactRequest:
		text = who + " asks to be your contact."
	case r.Kind == client.GroupInvitation:
		text = who + " invites you to group " + r.GroupName + "."
	case r.Kind == client.GroupApplication:
		text = who + " asks to join group " + r.GroupName + "."
	default:
		text = who + " asks for a new key in group " + r.GroupName + "."
	}
	if r.Note != "" {
		text += " Note: " + r.Note
	}
	return text
}

// progress returns a function that tells of a long backup or restore every few seconds.
func (s *session) progress() func(client.BackupProgress) {
	last := time.Now()
	return func(p client.BackupProgress) {
		if time.Since(last) > 5*time.Second {
			last = time.Now()
			s.say("%d of %s%s.", p.Done, words.Count(p.Total, "message"), when{{p.Checking, "checking the file"}}.words())
		}
	}
}
