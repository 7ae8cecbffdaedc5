// Package prose reads what a message's text is made of: the forms of a forward and of an action,
// addresses, paths, Godwit links and Markdown.
//
// The forms are ordinary text, so they pass through every kind of chat, and any client can show them.
package prose

import (
	"fmt"
	"strings"

	"github.com/godwit-im/godwit/internal/inert"
)

const (
	// ActionPrefix starts a text that says what its sender does.
	ActionPrefix = "/me "

	forwardPrefix = "Forwarded from "
	nameRunes     = 40
)

// CutAction returns what the sender does, if text is an action, and else text.
func CutAction(text string) (deed string, ok bool) {
	if deed, ok := strings.CutPrefix(text, ActionPrefix); ok && strings.TrimSpace(deed) != "" {
		return strings.TrimLeft(deed, " \t\n"), true
	}
	return text, false
}

// NoAction returns a text that reads the same, and is not taken for an action.
func NoAction(text string) string {
	if _, ok := CutAction(text); ok {
		return " " + text
	}
	return text
}

// Forward returns the text that passes on what author wrote. A forward keeps its first author.
func Forward(author, text string) string {
	if _, _, ok := CutForward(text); ok {
		return text
	}
	author = strings.NewReplacer("[", "(", "]", ")", "<", "(", ">", ")", "`", "'").Replace(shortName(author))
	if deed, ok := CutAction(text); ok {
		text = author + " " + deed
	}
	return strings.TrimSuffix(forwardPrefix+author+":\n\n"+text, "\n\n")
}

// CutForward returns whose words the sender claims to pass on, and those words. If text is no
// forward, rest is all of it.
func CutForward(text string) (author, rest string, ok bool) {
	after, starts := strings.CutPrefix(text, forwardPrefix)
	if !starts {
		return "", text, false
	}
	head, rest, _ := strings.Cut(after, "\n\n")
	author, ends := strings.CutSuffix(head, ":")
	if !ends || author == "" || len([]rune(author)) > nameRunes+1 || strings.Contains(author, "\n") {
		return "", text, false
	}
	return inert.Line(author), rest, true
}

// shortName returns somebody's name as a short inert line, with nothing in it that would be drawn as a link.
func shortName(name string) string {
	name = strings.TrimSpace(strings.ReplaceAll(inert.Line(name), "://", " "))
	if short := fmt.Sprintf("%.*s", nameRunes, name); short != name {
		return short + "…"
	}
	return name
}

// Preview returns what sender's text says, for a list, a quote or a notification: with no Markdown,
// with Godwit links by name, and an action as "* Dan waves". It is not inert.
func Preview(sender, text string, markdown bool) string {
	var lead string
	if deed, ok := CutAction(text); ok {
		lead, text = "* "+sender+" ", deed
	} else if author, rest, ok := CutForward(text); ok {
		lead, text = forwardPrefix+author+": ", rest
	}
	if markdown {
		text = Parse(text).Plain()
	}
	if lead != "" && text == "" {
		return strings.TrimSuffix(lead, ": ")
	}
	return lead + NameLinks(text, never)
}
