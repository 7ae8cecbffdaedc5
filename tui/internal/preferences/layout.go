package preferences

import (
	"fmt"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/internal/settings"
	"github.com/godwit-im/godwit/tui/internal/action"
)

// Layout changes to the layout that is named, or else to the one that is not in use.
func Layout(env *action.Env, t action.Target) action.Step {
	layout := strings.ToLower(t.Arg)
	switch {
	case layout == "" && env.Compact():
		layout = "roomy"
	case layout == "":
		layout = "compact"
	case !slices.Contains(settings.Choices["layout"], layout):
		return action.Fail{Err: fmt.Errorf("%.40q is not a layout: choose auto, compact or roomy", t.Arg)}
	}
	return set(env, "layout", &env.Settings.Layout, layout, "Layout: "+layout+".")
}

// ToggleList hides or shows the chat list.
func ToggleList(env *action.Env, _ action.Target) action.Step {
	done := "The list is shown."
	if env.Settings.ChatList {
		done = "The list is hidden. " + env.Shortcut("list") + " brings it back."
	}
	return set(env, "chat_list", &env.Settings.ChatList, !env.Settings.ChatList, done)
}
