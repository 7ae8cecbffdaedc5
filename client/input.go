package client

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/godwit-im/godwit/crypto/phrase"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// LinkKind says what the link or invite file in text is for: "invite", "relay", "group",
// "channel" or "device".
func LinkKind(text string) (string, error) {
	kind, err := link.KindOf(text)
	return string(kind), public(err)
}

// CheckPhrase says what is wrong with a recovery phrase, if anything.
func CheckPhrase(text string) error {
	if _, err := phrase.Parse(text); err != nil {
		return &Error{Code: CodeBadPhrase, Message: err.Error()}
	}
	return nil
}

// ShortID abbreviates an account ID for display.
func ShortID(account string) string { return protocol.AccountID(account).Short() }

func checkText(what, text string) error {
	if !utf8.ValidString(text) {
		return &Error{Code: CodeBadInput, Message: what + " is not UTF-8 text", Hint: "convert it to UTF-8"}
	}
	return nil
}

// cleanText undoes what editors and other systems add to text.
func cleanText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// cleanName trims a name, and puts it on one line. It may be empty.
func cleanName(what, name string) (string, error) {
	name = strings.Join(strings.Fields(cleanText(name)), " ")
	if len(name) > protocol.MaxNameSize {
		return "", &Error{Code: CodeTooLong, Message: fmt.Sprintf("%s has %d bytes, and the limit is %d", what, len(name), protocol.MaxNameSize)}
	}
	return name, checkText(what, name)
}

func checkOutgoing(m Outgoing) error {
	text := cleanText(m.Text)
	switch {
	case len(text) > MaxTextSize:
		return &Error{Code: CodeTooLong, Message: fmt.Sprintf("the message has %d bytes, and the limit is %d", len(text), MaxTextSize), Hint: "send it in parts"}
	case protocol.Blank(text):
		return &Error{Code: CodeEmptyMessage, Message: "the message is empty", Hint: "write something first"}
	}
	return protocol.First(checkText("the message", text), checkText("the key", m.Key))
}

func cleanNote(text string) string { return strings.TrimSpace(cleanText(text)) }
