package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/cells"
)

const (
	// namedHolders is how many of those who hold a chat back are named, and holderWidth bounds each name.
	namedHolders = 2
	holderWidth  = 24

	ownDevice = "your other device"
)

// Secrecy is how a chat or a message is protected beyond the standard encryption, and who holds that back.
type Secrecy struct {
	ForwardSecret, PostQuantum bool
	// holders counts the accounts that hold it back, and names has the first few, the user's own first.
	holders int
	names   []string
	own     bool
}

// ChatSecrecy describes a chat to the account me. The names in a group come from members, as far as they are there.
func ChatSecrecy(chat client.Chat, me string, members []client.GroupMember) Secrecy {
	s := Secrecy{ForwardSecret: chat.ForwardSecret, PostQuantum: chat.PostQuantum, holders: len(chat.HeldBackBy)}
	s.own = slices.Contains(chat.HeldBackBy, me)
	if s.own {
		s.names = []string{ownDevice}
	}
	for _, account := range chat.HeldBackBy {
		if len(s.names) == namedHolders {
			break
		}
		if account != me {
			s.names = append(s.names, cells.Clip(holderName(chat, account, members), holderWidth))
		}
	}
	return s
}

// GroupSecrecy is [ChatSecrecy] for a group's own description.
func GroupSecrecy(g client.GroupInfo, me string) Secrecy {
	chat := client.Chat{Kind: client.Group, ForwardSecret: g.ForwardSecret, PostQuantum: g.PostQuantum}
	for _, member := range g.Members {
		if member.HoldsBack {
			chat.HeldBackBy = append(chat.HeldBackBy, member.Account)
		}
	}
	return ChatSecrecy(chat, me, g.Members)
}

func holderName(chat client.Chat, account string, members []client.GroupMember) string {
	var name string
	if chat.Kind == client.Direct {
		name = ChatName(chat)
	} else if i := slices.IndexFunc(members, func(m client.GroupMember) bool { return m.Account == account }); i >= 0 {
		name = inert.Line(members[i].Name)
	}
	if name == "" || Fold(name) == ownDevice {
		return client.ShortID(account)
	}
	return name
}

// HeldBack reports whether anybody is known to hold the chat back.
func (s Secrecy) HeldBack() bool { return s.holders > 0 }

// who names those who hold it back, and counts the rest.
func (s Secrecy) who() string {
	if s.holders <= namedHolders {
		return strings.Join(s.names, " and ")
	}
	return fmt.Sprintf("%s and %d more", s.names[0], s.holders-1)
}

// lack is the first layer that is missing.
func (s Secrecy) lack() string {
	if s.ForwardSecret {
		return "not post-quantum"
	}
	return "not forward secret"
}

// Labels returns the ways to say it in a header, longest first, or nil if nothing is known.
func (s Secrecy) Labels() []string {
	switch {
	case s.HeldBack():
		labels := []string{s.lack() + ", held back by " + s.who(), s.lack() + ": " + s.who()}
		if s.ForwardSecret {
			labels = slices.Insert(labels, 0, "forward secret; "+labels[0])
		}
		if s.holders > 1 {
			labels = append(labels, fmt.Sprintf("%s: %d people", s.lack(), s.holders))
		}
		return labels
	case s.ForwardSecret && s.PostQuantum:
		return []string{"forward secret, post-quantum"}
	case s.ForwardSecret:
		return []string{"forward secret"}
	}
	return nil
}

// Briefest is for a header that has room for none of [Secrecy.Labels].
func (s Secrecy) Briefest() string {
	switch {
	case s.ForwardSecret && s.PostQuantum:
		return "post-quantum"
	case s.HeldBack():
		return s.lack()
	}
	return ""
}

// Privacy says what protects it, as a phrase.
func (s Secrecy) Privacy() string {
	switch {
	case s.ForwardSecret && s.PostQuantum:
		return "End-to-end encrypted, forward secret and post-quantum"
	case s.ForwardSecret:
		return "End-to-end encrypted, and forward secret"
	}
	return "End-to-end encrypted"
}

// Why says what a chat that is held back lacks, because of whom, and what would mend that.
func (s Secrecy) Why() string {
	lack := "Not forward secret or post-quantum"
	if s.ForwardSecret {
		lack = "Not post-quantum"
	}
	remedy := "That ends once all their devices have been online with an up-to-date Godwit."
	switch {
	case s.own && s.holders == 1:
		remedy = "Upgrading Godwit there mends that; godwit doctor says which it is."
	case s.own:
		remedy = "That ends once all those devices have been online with an up-to-date Godwit."
	}
	return lack + ": held back by " + s.who() + ". " + remedy
}
