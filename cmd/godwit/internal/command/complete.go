package command

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
)

// addChatCompletion sets up each command under cmd whose first argument is a chat or a person.
func addChatCompletion(env *cli.Env, cmd *cobra.Command) {
	if words := strings.Fields(cmd.Use); len(words) > 1 && (words[1] == "CHAT" || words[1] == "WHO") {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return chatNames(env, cmd, typed), cobra.ShellCompDirectiveNoFileComp
		}
	}
	for _, child := range cmd.Commands() {
		addChatCompletion(env, child)
	}
}

// chatNames offers chat names to the shell. It never asks for a passphrase.
func chatNames(env *cli.Env, cmd *cobra.Command, typed string) (names []string) {
	env.ReadVariables()
	profile, err := env.Profile()
	if err != nil {
		return nil
	}
	options, err := env.Options(profile, cli.Offline)
	if err != nil {
		return nil
	}
	if env.Passphrase.File != "" {
		options.Passphrase = func() (string, error) { return env.Passphrase.New(cmd.Context()) }
	}
	c, err := client.Open(cmd.Context(), options)
	if err != nil {
		return nil
	}
	defer env.Close(c)
	chats, _ := c.Chats(cmd.Context(), 0)
	for _, chat := range chats {
		if parent := cmd.Parent().Name(); parent == "contact" && (chat.Kind != client.Direct || chat.Self) ||
			(parent == "group" || parent == "channel") && parent != string(chat.Kind) {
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
	return names
}

// shellSafe matches the names that may be offered. Other people choose them, and a completion
// script may expand what it is given.
var shellSafe = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM ._-]*$`)
