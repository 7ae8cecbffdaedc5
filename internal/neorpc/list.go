package neorpc

import (
	"context"
	"errors"
	"slices"

	"github.com/godwit-im/godwit/protocol"
)

const (
	// maxListed is far more relays than joining the network needs.
	maxListed = 1024
	// pageSize is the most values that a node hands out at once unless it says otherwise.
	pageSize = 100
)

// listRelays reads the contract's iterator in whichever way the node allows.
func (r *Registry) listRelays(ctx context.Context) ([]Entry, error) {
	result, err := r.invoke(ctx, "invokefunction", r.network.Registry(), "listRelays", []argument{})
	if err != nil {
		return nil, err
	}
	if len(result.Stack) != 1 || result.Stack[0].Type != "InteropInterface" {
		return nil, errors.New("the contract's answer is not an iterator")
	}
	iterator := result.Stack[0]
	items := iterator.Iterator
	switch {
	case result.Session != "" && iterator.ID != "":
		// Behind a load balancer the next request may reach a node that does not have the session.
		items, err = r.traverse(ctx, result.Session, iterator)
		if err != nil {
			items, err = r.unroll(ctx)
		}
	case iterator.Truncated == nil || *iterator.Truncated:
		items, err = r.unroll(ctx)
	}
	if err != nil {
		return nil, err
	}

	// One bad entry, or one met twice because a block came between two pages, spoils no other.
	var entries []Entry
	seen := map[protocol.RelayID]bool{}
	for _, it := range items[:min(len(items), maxListed)] {
		if e, err := it.entry(); err == nil && !seen[e.RelayID] {
			entries, seen[e.RelayID] = append(entries, e), true
		}
	}
	if len(entries) == 0 && len(items) > 0 {
		return nil, errNotEntry
	}
	return entries, nil
}

// traverse reads an iterator that the node keeps in a session.
func (r *Registry) traverse(ctx context.Context, session string, iterator item) ([]item, error) {
	// A node has room for few sessions. If this fails, it expires within a minute or so.
	defer func() { _, _ = call[bool](ctx, r, "terminatesession", session) }()
	info, err := r.nodeInfo(ctx)
	if err != nil {
		return nil, err
	}
	count := pageSize
	if limit := info.RPC.MaxIteratorItems; limit > 0 {
		count = min(count, limit)
	}
	// Some nodes hand out the first values at once, and keep only the rest.
	rest, err := pages(count, func(int) ([]item, error) {
		return call[[]item](ctx, r, "traverseiterator", session, iterator.ID, count)
	})
	return slices.Concat(iterator.Iterator, rest), err
}

// unroll has the node's virtual machine walk the iterator, which needs no session.
func (r *Registry) unroll(ctx context.Context) ([]item, error) {
	return pages(pageSize, func(skip int) ([]item, error) {
		result, err := r.invoke(ctx, "invokescript", pageScript(r.network.Registry(), "listRelays", skip, pageSize))
		return result.Stack, err
	})
}

// pages collects pages until one is short.
func pages(size int, next func(skip int) ([]item, error)) ([]item, error) {
	var items []item
	for len(items) < maxListed {
		page, err := next(len(items))
		if err != nil {
			return nil, err
		}
		items = append(items, page...)
		if len(page) < size {
			break
		}
	}
	return items, nil
}
