// Package hosting serves surveys and windows, for the hosts of groups and of channels alike.
package hosting

import (
	"context"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/core"
	"github.com/godwit-im/godwit/storage/relaystore"
)

// Finding is what a host has for a caller in one chat.
type Finding struct{ News, Requests bool }

// unknown has the caller ask about that chat alone, which says what is wrong.
var unknown = Finding{News: true, Requests: true}

// Survey is what a module contributes to one.
type Survey[ID ~string] struct {
	// Parse reads a chat's ID.
	Parse func(*ID, []byte) error
	// Subscribe replaces the caller's subscriptions, or names in its refusal the chats that it objects to.
	Subscribe func(context.Context, *api.Call, []ID) error
	// Look examines a position that has a sequence. A refusal counts as news.
	Look func(relaystore.Reader, *api.Call, ID, hostwire.Position) (Finding, error)
}

// Serve registers a survey's method.
func (h Survey[ID]) Serve(env core.Env, method protocol.Method) {
	api.Handle(env.API, method, api.DeviceSession, func(ctx context.Context, call *api.Call, q hostwire.Question) (answer hostwire.Answer, err error) {
		ids := make([]ID, len(q.Chats))
		for i, at := range q.Chats {
			if err := h.Parse(&ids[i], []byte(at.ID)); err != nil {
				return answer, err
			}
		}
		// Subscribing comes before looking, so that nothing falls between the two.
		if q.Subscribe {
			answer.Unsubscribed, err = h.subscribe(ctx, call, slices.Clone(ids))
			if err != nil {
				return answer, err
			}
		}
		allowed := withinRate(call, len(q.Chats))
		err = env.Store.View(ctx, func(r relaystore.Reader) error {
			for i, at := range q.Chats {
				found, err := unknown, ctx.Err()
				if err == nil && i < allowed && at.Sequence != nil {
					found, err = h.Look(r, call, ids[i], at)
				}
				if protocol.CodeOf(err) != "" {
					found = unknown
				} else if err != nil {
					return err
				}
				if found.News {
					answer.News = append(answer.News, at.ID)
				}
				if found.Requests {
					answer.Requests = append(answer.Requests, at.ID)
				}
			}
			return nil
		})
		return answer, err
	})
}

// subscribe follows those of the chats that the caller may, and returns the rest.
func (h Survey[ID]) subscribe(ctx context.Context, call *api.Call, ids []ID) (refused []string, _ error) {
	for {
		err := h.Subscribe(ctx, call, ids)
		refusal, ok := errors.AsType[*protocol.Error](err)
		if !ok || len(refusal.Data.GroupIDs)+len(refusal.Data.ChannelIDs) == 0 {
			return refused, err
		}
		refused = slices.Concat(refused, refusal.Data.GroupIDs, refusal.Data.ChannelIDs)
		ids = slices.DeleteFunc(ids, func(id ID) bool { return slices.Contains(refused, string(id)) })
	}
}

// withinRate counts a call's items against its caller's rate, and returns how many of the first that allows.
func withinRate(call *api.Call, items int) int {
	allowed := min(items, 1)
	for allowed < items && call.CountItem() == nil {
		allowed++
	}
	return allowed
}
