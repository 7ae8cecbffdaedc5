package table

import (
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/preferences"
)

func (tb *Table) layout() []action.Action {
	return []action.Action{
		{Name: "layout", Title: "Compact or roomy layout", Arg: "[LAYOUT]", Only: action.Screen, Start: tb.with(preferences.Layout)},
		{Name: "list", Title: "Hide or show the chat list", Keys: keys("ctrl+s"), Yields: true, Only: action.Screen, Start: tb.with(preferences.ToggleList)},
	}
}
