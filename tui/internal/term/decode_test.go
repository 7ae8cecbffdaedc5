package term

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "github.com/charmbracelet/bubbletea"
)

// decodeAll feeds chunks a millisecond apart; an empty one is a long pause.
func decodeAll(t *testing.T, chunks ...string) (events []tea.Msg) {
	synctest.Test(t, func(*testing.T) {
		ch := make(chan []byte)
		go decodeChunks(ch, func(batch []tea.Msg) { events = append(events, batch...) })
		for _, chunk := range append(chunks, "") {
			if chunk == "" {
				time.Sleep(time.Minute)
				continue
			}
			ch <- []byte(chunk)
			time.Sleep(time.Millisecond)
		}
		close(ch)
	})
	return events
}

func TestDecode(t *testing.T) {
	const pasted = "one\r\ntwo\n\t/quit\n"
	paste := func(text string) Paste { return Paste{text, len(text)} }
	long := strings.Repeat("x", 300)
	for name, c := range map[string]struct {
		chunks []string
		want   []tea.Msg
	}{
		"typing":                {[]string{"a", " ", "é", "\r", "\n", "\t", "\x7f", "\x0b"}, keys("a", " ", "é", "enter", "ctrl+j", "tab", "backspace", "ctrl+k")},
		"fast typing sends":     {[]string{"hi\r"}, keys("h", "i", "enter")},
		"long line sends":       {[]string{long + "\r"}, []tea.Msg{paste(long), Key("enter")}},
		"burst":                 {[]string{pasted}, []tea.Msg{paste(pasted)}},
		"burst in pieces":       {[]string{"one\r", "two\r", "\r"}, []tea.Msg{paste("one\rtwo\r\r")}},
		"burst ending in LF":    {[]string{"/quit\n"}, []tea.Msg{paste("/quit\n")}},
		"two lines typed":       {[]string{"a\r", "", "b\r"}, keys("a", "enter", "b", "enter")},
		"bracketed":             {[]string{"\x1b[200~" + pasted + "\x1b[201~\r"}, []tea.Msg{paste(pasted), Key("enter")}},
		"bracketed in pieces":   {[]string{"\x1b[20", "0~a\x03\x1b[A", "b\x1b[2", "01~"}, []tea.Msg{paste("a\x03\x1b[Ab")}},
		"paste that never ends": {[]string{"\x1b[200~a", "", "\x03"}, []tea.Msg{paste("a"), Key("ctrl+c")}},
		"split character":       {[]string{"\xe6\x97", "\xa5"}, keys("日")},
		"arrows":                {[]string{"\x1b[A\x1bOB", "\x1b", "[1;5D", "\x1b[5~\x1bOP\x1b[Z"}, keys("up", "down", "ctrl+left", "pgup", "f1", "shift+tab")},
		"escape":                {[]string{"\x1b", "", "\x1b\x1b", "", "\x1bhi"}, keys("esc", "esc", "esc", "esc", "h", "i")},
		"alt":                   {[]string{"\x1b\r", "\x1bb"}, keys("alt+enter", "alt+b")},
		"alt and a character":   {[]string{"\x1b2\x1ba", "", "\x1b", "/", "", "\x1b[1;3A\x1e"}, keys("alt+2", "alt+a", "alt+/", "alt+up", "ctrl+^")},
		"escape, then a word":   {[]string{"\x1b", "a", "n", "", "\x1bOK", "", "\x1b[x]", "", "\x1b[1]"}, keys("esc", "a", "n", "esc", "O", "K", "esc", "[", "x", "]", "esc", "[", "1", "]")},
		"focus":                 {[]string{"\x1b[O\x1b[I"}, []tea.Msg{tea.BlurMsg{}, tea.FocusMsg{}}},
		"mouse":                 {[]string{"\x1b[<0;3;4M\x1b[<0;3;4m\x1b[<64;1;1M"}, []tea.Msg{Click{2, 3}, Wheel{Step: -1}}},
		"late colour answer":    {[]string{"a", "\x1b]11;rgb:ffff/", "ffff/ffff\x1b\\", "b"}, []tea.Msg{Key("a"), Background{Dark: false}, Key("b")}},
		"unknown report":        {[]string{"\x1b[?2027;1$y", "a"}, keys("a")},
	} {
		if got := decodeAll(t, c.chunks...); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func keys(names ...Key) (events []tea.Msg) {
	for _, name := range names {
		events = append(events, name)
	}
	return events
}

func TestHugePasteIsCountedButNotKept(t *testing.T) {
	mib := strings.Repeat("x", 1<<20)
	events := decodeAll(t, "\x1b[200~", mib, mib, mib, mib, mib, mib, "\x1b[201~")
	if p := events[0].(Paste); len(events) != 1 || p.Size != 6<<20 || len(p.Text) > maxPaste {
		t.Errorf("got %d events; the first has size %d and keeps %d bytes", len(events), p.Size, len(p.Text))
	}
}

func FuzzDecoderRecovers(f *testing.F) {
	f.Add([]byte("\x1b[200~a\x1b[201~\x1b]11;?\a\x1b[M   \x1bO"))
	f.Fuzz(func(t *testing.T, junk []byte) {
		var d decoder
		d.feed(junk)
		d.flush()
		d.feed([]byte("a"))
		if got := d.flush(); !reflect.DeepEqual(got, keys("a")) {
			t.Errorf("after %q, a key became %q", junk, got)
		}
	})
}
