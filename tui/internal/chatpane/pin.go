package chatpane

import (
	"fmt"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/messages"
)

// pinLine shows the latest pinned message, and the way to all of them.
func (m *Model) pinLine(chat client.Chat, width int) string {
	th, pin, all := m.ui.Theme, *chat.LatestPin, m.ui.Env.Shortcut("pins")
	m.TagSender(&pin)
	if chat.Pins > 1 {
		all = fmt.Sprintf("+%d %s", chat.Pins-1, all)
	}
	line := th.Accent.Render("Pinned ") + th.Dim.Render(messages.PinSender(pin)+": ") + th.Text.Render(messages.PinGist(pin))
	return " " + cells.Spread(line, th.Dim.Render(all), width-2) + " "
}
