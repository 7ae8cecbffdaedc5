package command

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
)

// completeChats sets up each command under cmd whose first argument is a chat or a person.
func (a *app) completeChats(cmd *cobra.Command) {
	if words := strings.Fields(cmd.Use); len(words) > 1 && (words[1] == "CHAT" || words[1] == "WHO") {
		cmd.ValidArgsFunction = a.completeChat
	}
	for _, child := range cmd.Commands() {
		a.completeChats(child)
	}
}

// completeChat offers chat names to the shell. It never asks for a passphrase.
func (a *app) completeChat(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	a.readEnvironment()
	profile, err := a.profile()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	options, err := a.options(profile, offline)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if a.passphrase.File != "" {
		options.Passphrase = func() (string, error) { return a.passphrase.New(cmd.Context()) }
	}
	c, err := client.Open(cmd.Context(), options)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer a.close(c)
	chats, _ := c.Chats(cmd.Context(), 0)
	for _, chat := range chats {
		if family := cmd.Parent().Name(); family == "contact" && (chat.Kind != client.Direct || chat.Self) ||
			(family == "group" || family == "channel") && family != string(chat.Kind) {
			continue
		}
		name := chat.Name
		if chat.Self {
			name = "self"
		} else if !shellSafe.MatchString(name) {
			name = chat.ID
		}
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(typed)) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// shellSafe matches the names that may be offered. Other people choose them, and a completion
// script may expand what it is given.
var shellSafe = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM ._-]*$`)
