package client

import (
	"github.com/godwit-im/godwit/client/internal/account"
	"github.com/godwit-im/godwit/client/internal/session"
	"github.com/godwit-im/godwit/protocol"
)

// hostOf returns the host for a new group or channel: the relay that text names, or the home relay
// if text is blank.
func (o *owner) hostOf(text string) (session.Target, error) {
	if !protocol.Blank(text) {
		to, err := o.destination(text)
		return to.Target, err
	}
	if home := o.Standing().Home; home.ID != "" {
		return home.Target, nil
	}
	return session.Target{}, account.ErrNotEstablished
}
