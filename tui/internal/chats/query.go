package chats

import (
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// ParseQuery reads words to find, with in:CHAT and from:NAME among them, or says why there is
// nothing to look for. me is the user's account.
func ParseQuery(text, me string, all []client.Chat, members []client.GroupMember) (q client.Query, problem string) {
	chatNames, personNames := map[string]string{}, map[string]string{me: "me"}
	for _, member := range members {
		if !member.Me {
			personNames[member.Account] = member.Name + " " + member.Nickname
		}
	}
	for _, chat := range all {
		chatNames[chat.ID] = words.ChatName(chat)
		if chat.Kind == client.Direct && !chat.Self {
			personNames[chat.ID] = chat.Name
		}
	}
	for word := range strings.FieldsSeq(text) {
		switch filter, name, found := strings.Cut(word, ":"); {
		case found && strings.EqualFold(filter, "in"):
			q.Chat, problem = named(chatNames, name, "chat")
		case found && strings.EqualFold(filter, "from"):
			q.From, problem = named(personNames, name, "person")
		default:
			q.Words += word + " "
		}
		if problem != "" {
			return q, problem
		}
	}
	if q.Words == "" && q.Chat == "" && q.From == "" {
		problem = "Type words to find. Narrow them with in:CHAT, from:NAME or from:me."
	}
	return q, problem
}

// named returns the one ID whose name is this, or else has a word that starts so.
func named(names map[string]string, typed, noun string) (id, problem string) {
	var exact, starts []string
	folded := words.Fold(strings.TrimLeft(typed, "#@»"))
	for id, name := range names {
		if name := words.Fold(strings.Trim(name, "#» ")); name == folded {
			exact = append(exact, id)
		} else if strings.Contains(" "+name, " "+folded) {
			starts = append(starts, id)
		}
	}
	switch {
	case len(exact) == 1:
		return exact[0], ""
	case len(exact) == 0 && len(starts) == 1:
		return starts[0], ""
	case len(exact)+len(starts) == 0:
		return "", fmt.Sprintf("No %s is called “%s”.", noun, typed)
	}
	return "", fmt.Sprintf("More than one %s matches “%s”.", noun, typed)
}
