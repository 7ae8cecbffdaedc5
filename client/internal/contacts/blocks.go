package contacts

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/outbox"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/client/internal/synced"
	"github.com/godwit-im/godwit/client/internal/wake"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// Every device tells the home relay whom the user has blocked and unblocked: after each change, and
// on each connection, as the relay may be another or have been restored.

// Blocks is the user's latest decision about each account, which the devices share.
const Blocks = synced.Kind[bool]("blocked")

const (
	everBlocked = profile.Table[protocol.AccountID]("ever_blocked") // by blinded account; its counter rises with each change
	// blocksFound is set once everBlocked has the blocks from before it was kept.
	blocksFound = profile.Cell[bool]("ever_blocked_complete")

	purposeBlocks = "block list"
	// liftingLife is how long an unblock is repeated against a device that has not heard of it.
	liftingLife = 400 * 24 * time.Hour
)

// BlockList keeps the home relay told of whom the user has blocked.
type BlockList struct {
	self      *account.Self
	onDropped []func(*profile.Tx, protocol.AccountID)

	// turn guards told, which is what the relay was last told in this process.
	turn wake.Turn
	told blockTelling
}

// OnDropped has fn called when the relay has dropped something from an account after it was
// unblocked. Call it before anything connects.
func (bl *BlockList) OnDropped(fn func(*profile.Tx, protocol.AccountID)) {
	bl.onDropped = append(bl.onDropped, fn)
}

type blockTelling struct {
	conn    *session.Conn
	changes uint64
	devices int64
}

// noteBlock queues the list for the relay, after a decision about an account.
func (b *Book) noteBlock(tx *profile.Tx, account protocol.AccountID) {
	everBlocked.Put(tx, tx.Blind(string(account)), account)
	everBlocked.Next(tx)
	if !slices.ContainsFunc(outbox.Unsent(tx, purposeBlocks), func(e outbox.Entry) bool { return e.State == outbox.Queued }) {
		b.outbox.Add(tx, outbox.Entry{Chat: purposeBlocks, Kind: uploadKind, Purpose: purposeBlocks, Quiet: true, Content: protocol.Doc("{}")})
	}
}

// findBlocks is run once in a profile.
func findBlocks(tx *profile.Tx) error {
	for _, p := range All(tx) {
		if p.Blocked || Blocks.Stamp(tx, string(p.Account)) > 0 {
			everBlocked.Put(tx, tx.Blind(string(p.Account)), p.Account)
			everBlocked.Next(tx)
		}
	}
	blocksFound.Put(tx, true)
	return nil
}

// blockList returns the latest decisions that a relay has room for, and whom their tags stand for.
func (bl *BlockList) blockList(tx *profile.Tx, relay protocol.RelayID) (list []protocol.Block, who map[protocol.Digest]protocol.AccountID) {
	who = map[protocol.Digest]protocol.AccountID{}
	for _, account := range everBlocked.Scan(tx, profile.Range{}) {
		block := protocol.Block{Tag: protocol.BlockTag(relay, bl.self.Account, account), Stamp: Blocks.Stamp(tx, string(account)), Lifted: !Get(tx, account).Blocked}
		if !block.Lifted || bl.self.Now().Sub(time.UnixMilli(block.Stamp)) < liftingLife {
			list, who[block.Tag] = append(list, block), account
		}
	}
	slices.SortFunc(list, func(x, y protocol.Block) int {
		return cmp.Or(cmp.Compare(y.Stamp, x.Stamp), bytes.Compare(x.Tag[:], y.Tag[:]))
	})
	return list[:min(len(list), protocol.MaxBlocks)], who
}

// tellBlocks makes sure that the relay at the end of conn has the list as it now is.
func (bl *BlockList) tellBlocks(ctx context.Context, conn *session.Conn) error {
	if !conn.Descriptor.Has(protocol.CapBlockList) {
		return nil
	}
	if err := bl.turn.Take(ctx); err != nil {
		return err
	}
	defer bl.turn.Release()
	found, err := profile.Read(bl.self.Store, func(tx *profile.Tx) bool {
		found, _ := blocksFound.Get(tx)
		return found
	})
	if err == nil && !found {
		err = bl.self.Store.Update(findBlocks)
	}
	if err != nil {
		return err
	}
	now := blockTelling{conn: conn, devices: bl.self.State().Devices.Revision}
	var list protocol.BlockList
	var who map[protocol.Digest]protocol.AccountID
	err = bl.self.Store.View(func(tx *profile.Tx) error {
		now.changes = everBlocked.Counter(tx)
		if now != bl.told {
			list.Blocks, who = bl.blockList(tx, conn.Descriptor.RelayID)
		}
		return nil
	})
	if err != nil || now.changes == 0 || now == bl.told {
		return err
	}
	result, err := session.Call[protocol.BlockListResult](ctx, conn, protocol.BlockListPut, list)
	if err == nil && len(result.Late) > 0 {
		err = bl.self.Store.Update(func(tx *profile.Tx) error {
			for _, late := range result.Late {
				if account, listed := who[late.Tag]; listed {
					bl.droppedLate(tx, account, late.DroppedAt)
				}
			}
			return nil
		})
	}
	if err == nil {
		bl.told = now
	}
	return err
}

// droppedLate says, once, that the relay dropped something after an unblock, and has it asked for.
func (bl *BlockList) droppedLate(tx *profile.Tx, account protocol.AccountID, at int64) {
	chat, now := string(account), bl.self.Now()
	if _, ok := history.GetChat(tx, chat); !ok {
		chat = string(bl.self.Account)
	}
	if history.Append(tx, history.Message{
		ID: history.DeriveID(string(account), "dropped late", strconv.FormatInt(at, 10)), Chat: chat, Notice: history.NoticeGap, SentAt: now,
		Text: "Something from " + Get(tx, account).Name() + " may be missing: it came before your relay had heard that you unblocked them.",
	}, now) {
		for _, fn := range bl.onDropped {
			fn(tx, account)
		}
	}
}

// liftFirst keeps what the user writes to someone unblocked from overtaking the unblock, as the answer would be dropped.
func (bl *BlockList) liftFirst(ctx context.Context, home *session.Conn, account protocol.AccountID) error {
	ever, err := profile.Read(bl.self.Store, func(tx *profile.Tx) bool { return everBlocked.Has(tx, tx.Blind(string(account))) })
	if !ever || err != nil {
		return err
	}
	return bl.tellBlocks(ctx, home)
}

// Tell makes sure that the home relay has the list as it now is.
func (bl *BlockList) Tell(ctx context.Context) error {
	conn, err := bl.self.HomeConn(ctx)
	if err != nil {
		return err
	}
	return bl.tellBlocks(ctx, conn)
}

// keepBlocksTold tells each new connection to the home relay, until ctx ends.
func (bl *BlockList) keepBlocksTold(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		state, connections, wait := bl.self.Changed.C(), bl.self.Pool.Changed.C(), wake.Forever
		if conn := bl.self.Pool.State(bl.self.State().Home.ID).Conn; conn == nil || bl.tellBlocks(ctx, conn) == nil {
			failures = 0
		} else {
			failures++
			wait = wake.Backoff(failures)
		}
		select {
		case <-state:
		case <-connections:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

// UnwantedUntil returns the time, in microseconds, up to which an account's messages were dropped on
// purpose, and so are not to be asked for. It is 0 for someone who has never been blocked.
func UnwantedUntil(tx *profile.Tx, account protocol.AccountID) int64 {
	if Get(tx, account).Blocked {
		return protocol.MaxInteger
	}
	return min(Blocks.Stamp(tx, string(account)), protocol.MaxInteger/1000) * 1000
}
