package channelhost

import (
	"context"

	"github.com/godwit-im/godwit/internal/hostwire"
	"github.com/godwit-im/godwit/protocol/channel"
	"github.com/godwit-im/godwit/relay/internal/api"
	"github.com/godwit-im/godwit/relay/internal/hosting"
	"github.com/godwit-im/godwit/storage/relaystore"
)

func (h *Service) serveSurveys() {
	hosting.Survey[channel.ID]{
		Parse: (*channel.ID).UnmarshalText,
		Subscribe: func(ctx context.Context, call *api.Call, ids []channel.ID) error {
			_, err := h.subscribe(ctx, call, channel.SubscribeParams{ChannelIDs: ids})
			return err
		},
		Look: h.look,
	}.Serve(h.Env, hostwire.SurveyChannels)
}

func (h *Service) look(r relaystore.Reader, _ *api.Call, id channel.ID, at hostwire.Position) (hosting.Finding, error) {
	head, err := r.Head(logOf(id))
	if err != nil || head != *at.Sequence {
		return hosting.Finding{News: true}, err
	}
	var last stored
	entries, err := r.Read(logOf(id), relaystore.Span{From: head, Limit: 1})
	if len(entries) > 0 {
		last, err = decodeStored(entries[0])
	}
	return hosting.Finding{News: !at.Agrees(h.Network, last.Event.Payload)}, err
}
