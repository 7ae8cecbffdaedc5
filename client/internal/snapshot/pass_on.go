package snapshot

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/storage/profile"
)

// passedBytes keeps a page of several messages far below the size of an envelope.
const passedBytes = 32 << 10

// Pages returns messages, which are in the order of their places, in pages that each fit a direct
// message. It leaves out what a live snapshot does.
func Pages(tx *profile.Tx, run []history.Message) (lines [][]byte, _ error) {
	chat := new(history.Chat)
	var pages []page
	size := passedBytes
	for _, m := range run {
		if chat.ID != m.Chat {
			next, _ := history.GetChat(tx, m.Chat)
			chat, size = &next, passedBytes
		}
		if !settle(*chat, &m, true) {
			continue
		}
		record, err := json.Marshal(chat.Export(m))
		if err != nil { // which may quote the message
			return nil, errUnwritable
		}
		size += len(record)
		if size > passedBytes {
			pages, size = append(pages, page{Format: Format, Section: messagesSection, Source: history.PassedOn, Chat: chat, After: before(tx, *chat, m)}), len(record)
		}
		last := &pages[len(pages)-1]
		last.Records = append(last.Records, jsontext.Value(record))
	}
	for _, p := range pages {
		line, err := json.Marshal(p)
		if err != nil {
			return nil, errUnwritable
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// before returns the ID of the message that marks m's place on another device. A notice does not,
// as those are each device's own.
func before(tx *profile.Tx, chat history.Chat, m history.Message) (id string) {
	for _, earlier := range history.Page(tx, chat, m.Place, false, 16) {
		if earlier.Notice == "" && settle(chat, &earlier, true) {
			id = earlier.ID
		}
	}
	return id
}

// Redact returns one of [Pages] without the messages that have gone or been edited since, or nil if there
// are none. Their reader asks again for what it still lacks.
func Redact(tx *profile.Tx, line []byte) []byte {
	var p page
	if json.Unmarshal(line, &p) != nil {
		return nil
	}
	had := len(p.Records)
	p.Records = slices.DeleteFunc(p.Records, func(record jsontext.Value) bool {
		var was history.Exported
		_ = json.Unmarshal(record, &was) // this device has written it
		m, stored := history.Get(tx, was.Message.ID)
		return !stored || m.Text != was.Message.Text
	})
	if len(p.Records) == had {
		return nil
	}
	line, _ = json.Marshal(p) // as it was before
	return line
}
