package grouphost

import (
	"context"
	"errors"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (h *Service) serveSurveys() {
	hosting.Survey[group.ID]{
		Parse: (*group.ID).UnmarshalText,
		Subscribe: func(ctx context.Context, call *api.Call, ids []group.ID) error {
			return h.subscribe(ctx, call, group.SubscribeParams{Groups: ids})
		},
		Look: h.look,
	}.Serve(h.Env, hostwire.SurveyGroups)
}

// look reads what the device would, from its last event on.
func (h *Service) look(r relaystore.Reader, call *api.Call, id group.ID, at hostwire.Position) (found hosting.Finding, _ error) {
	v, err := h.open(r, id)
	if err != nil {
		return found, err
	}
	d, err := v.knownDevice(call)
	if errors.Is(err, errNewDevice) { // its first reading opens its access
		return hosting.Finding{News: true, Requests: true}, nil
	} else if err != nil {
		return found, err
	}
	page, err := v.page(d.Messages, group.SyncParams{After: new(*at.Sequence - 1), Limit: new(int64(1))})
	if err != nil {
		return found, err
	}
	var last group.Event
	if len(page.Events) > 0 {
		last = page.Events[0]
	}
	found.News = page.Head < *at.Sequence || page.HasMore || last.Sequence > *at.Sequence || !at.Agrees(h.Network, last.Payload)
	found.Requests, err = v.hasRequests(call.Account)
	return found, err
}

// hasRequests reports whether a member manages the group, and either of its lists would show anything.
func (v view) hasRequests(account protocol.AccountID) (bool, error) {
	first := under(v.id)
	first.Limit = 1
	applied, err1 := v.r.Scan(string(applications), first)
	recovering, err2 := v.r.Scan(string(recoveries), first)
	if err := protocol.First(err1, err2); err != nil || len(applied)+len(recovering) == 0 {
		return false, err
	}
	_, role, err := v.stateFor(account)
	if err != nil || !role.Manages() {
		return false, err
	}
	one := group.ListParams{Group: v.id, Limit: new(int64(1))}
	pending, err1 := v.applicationList(account, one)
	asking, err2 := v.recoveryList(account, one)
	return len(pending.Applications)+len(asking.Requests) > 0, protocol.First(err1, err2)
}
