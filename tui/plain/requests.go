package plain

import (
	"context"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/people"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
	"github.com/godwit-im/godwit/tui/plain/internal/narrator"
	"github.com/godwit-im/godwit/tui/plain/internal/pages"
)

const requestList = "/requests"

var errNoRequest = refusal("there is no such request", "/requests lists them")

// requests announces new ones, and has the short commands that answer them.
type requests struct {
	console *console.Console
	env     *action.Env
	people  *people.Model
	pages   *pages.Presenter

	// announced holds the IDs of the incoming ones that the user has heard of.
	announced map[string]bool
}

func (q *requests) announce(ctx context.Context, list []client.Request) {
	var fresh []client.Request
	waiting := map[string]bool{}
	for _, r := range list {
		waiting[r.ID] = r.Incoming
		if r.Incoming && !q.announced[r.ID] {
			fresh = append(fresh, r)
		}
	}
	q.announced = waiting
	if len(fresh) > flood {
		q.console.Say("%s. /requests lists them.", words.Count(len(fresh), "new request"))
		return
	}
	for _, r := range fresh {
		q.console.Say("Request %d: %s", q.pages.Number(ctx, requestList, r.ID), narrator.Request(r))
	}
	if len(fresh) > 0 {
		q.console.Say("Answer with /accept, /dismiss or /block.")
	}
}

// find returns the request with a number or a name, or else the only one that has been announced. It
// is nil if none matches. Numbers never change, so one that arrives cannot take another's place.
func (q *requests) find(ctx context.Context, arg string) (*client.Request, error) {
	list := slices.Clone(q.people.Requests)
	if arg == "" {
		list = slices.DeleteFunc(list, func(r client.Request) bool { return !r.Incoming || !q.announced[r.ID] })
		switch len(list) {
		case 0:
			return nil, nil
		case 1:
			return &list[0], nil
		}
		return nil, refusal("several requests are waiting", "give a number from /requests")
	}
	row, err := pages.FindRow(action.Rows(list, q.people.RequestRow), arg, func(i int) int { return q.pages.Number(ctx, requestList, list[i].ID) })
	if client.ErrorCode(err) == client.CodeNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &list[slices.IndexFunc(list, func(r client.Request) bool { return r.ID == row.ID })], nil
}

// answer takes one of the choices that the list of requests has.
func (q *requests) answer(ctx context.Context, r *client.Request, word string) error {
	if r == nil {
		return errNoRequest
	}
	choice := pages.Named(q.people.RequestRow(*r).Choices, word)
	if choice == nil {
		return refusal("that is a request of your own", "/dismiss withdraws it")
	}
	return q.pages.Start(ctx, requestList, "", choice.Do())
}

// accept answers a request, or else the open chat's wish to reconnect.
func (q *requests) accept(ctx context.Context, open client.Chat, arg string) error {
	r, err := q.find(ctx, arg)
	if err != nil {
		return err
	}
	if r == nil && arg == "" {
		latest, _ := q.env.Client.Messages(ctx, open.ID, client.Page{}) // failing that, there is nothing to accept
		if slices.ContainsFunc(latest, func(m client.Message) bool { return m.Can.Has(client.CanAccept) }) {
			return q.pages.Start(ctx, "", "", q.people.Reconnect(open.ID))
		}
	}
	return q.answer(ctx, r, "accept")
}

func (q *requests) dismiss(ctx context.Context, t action.Target) error {
	r, err := q.find(ctx, t.Arg)
	if err != nil {
		return err
	}
	return q.answer(ctx, r, "dismiss")
}

// block takes /block if it means the sender of a request.
func (q *requests) block(ctx context.Context, arg string) (handled bool, _ error) {
	r, err := q.find(ctx, arg)
	if r == nil {
		return false, err
	}
	return true, q.pages.Start(ctx, "", "", q.people.Block(client.Contact{Account: r.Account, Name: r.Name, Tag: client.ShortID(r.Account)}))
}
