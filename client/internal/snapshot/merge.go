package snapshot

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/godwit-im/godwit/client/internal/contacts"
	"github.com/godwit-im/godwit/client/internal/direct"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/fault"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	errUnreadable = fault.New(fault.BadInput, "a part of the history is unreadable")
	errNewer      = fault.New(fault.ProfileNewer, "this history was written by a newer Godwit").Try("upgrade Godwit")
)

func parse(line []byte) (p page, err error) {
	err = json.Unmarshal(line, &p)
	switch {
	case p.Format > Format:
		return p, errNewer
	case err != nil || p.Format < 1:
		return p, errUnreadable
	}
	return p, nil
}

// Inspect checks a page's form without merging it. header is nil but for the first page.
func Inspect(line []byte) (header *Header, progress Progress, err error) {
	p, err := parse(line)
	return p.Header, p.Progress, err
}

// Result is what merging a page came to.
type Result struct {
	Progress
	// Added counts the page's messages that were new.
	Added int
}

// Merge merges a page in one transaction. Pages go in the order in which they were read. They are
// trusted as the profile's own records are, so the caller must know that they are the account's.
func (sn *Snapshots) Merge(line []byte) (Result, error) {
	p, err := parse(line)
	if err != nil {
		return Result{}, err
	}
	run := make([]history.Exported, len(p.Records))
	for i := 0; p.Section == messagesSection && i < len(run); i++ {
		if p.Chat == nil || json.Unmarshal(p.Records[i], &run[i]) != nil {
			return Result{}, errUnreadable
		}
	}
	result := Result{Progress: p.Progress}
	err = sn.Store.Update(func(tx *profile.Tx) error {
		switch {
		case p.Header != nil && p.Header.Account != sn.Account:
			return fault.New(fault.BadInput, "this is the history of another account, %s", p.Header.Account)
		case p.Header != nil:
			if p.Header.Device != sn.DeviceID && !sn.HasOtherDevices() {
				lostSince.Put(tx, p.Header.MadeAt)
			}
		case p.Section == messagesSection && p.Chat != nil:
			result.Added = sn.mergeMessages(tx, p, run)
		case p.Done:
			sn.noteLoss(tx)
			history.SortChats(tx)
			for _, module := range sn.modules {
				module.Merged(tx)
			}
		default:
			return sn.mergeRecords(tx, p)
		}
		return nil
	})
	return result, err
}

// mergeRecords passes over a section that it does not know: one can be added within a format.
func (sn *Snapshots) mergeRecords(tx *profile.Tx, p page) error {
	list := sn.sections()
	if i := slices.IndexFunc(list, func(s Section) bool { return s.name == p.Section }); i >= 0 {
		for _, record := range p.Records {
			if err := list[i].merge(tx, record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sn *Snapshots) mergeMessages(tx *profile.Tx, p page, run []history.Exported) int {
	chat := *p.Chat
	// A former contact's chat is dropped while it is empty, so it may have to be made again.
	_, known := history.GetChat(tx, chat.ID)
	if !known && chat.Kind == history.Direct {
		history.MergeChat(tx, chat)
		defer sn.book.Refresh(tx, protocol.AccountID(chat.ID))
	}
	adopt := direct.Adopt
	for _, module := range sn.modules {
		if module.Kind() == chat.Kind {
			adopt = module.Adopt
		}
	}
	for i := range run {
		run[i].Message.Blocked = chat.Kind != history.Direct && contacts.Get(tx, run[i].Message.From).Blocked
	}
	added := history.Merge(tx, chat.ID, p.After, run, p.Source)
	for _, m := range added {
		adopt(tx, m)
	}
	return len(added)
}

// lostSince is when the backup that is being merged was made, if its device is no longer the account's.
const lostSince = profile.Cell[int64]("restore_made_at")

// noteLoss says in each chat that the lost device may have had more than its backup.
func (sn *Snapshots) noteLoss(tx *profile.Tx) {
	madeAt, ok := lostSince.Get(tx)
	if !ok {
		return
	}
	lostSince.Delete(tx)
	made := time.Unix(madeAt, 0)
	text := "Restored from a backup of " + made.Format("2 January 2006") + ". What was said between then and the recovery may be missing."
	for _, chat := range slices.Collect(history.Chats(tx)) {
		if chat.Kind != history.Channel { // whose host has its posts
			history.AddQuietly(tx, chat, history.Message{ID: history.DeriveID(chat.ID, "restored", made.UTC().String()), Notice: history.NoticeGap, Text: text, SentAt: sn.Now()})
		}
	}
}
