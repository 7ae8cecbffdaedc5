package bundle

import (
	"bytes"
	"compress/flate"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const pageSize = 256

// Selection says which messages to pack. Disappearing ones never are.
type Selection struct {
	Stretch
	// Oldest is when the oldest of them may have been written.
	Oldest time.Time
	Admits func(history.Message) bool
}

// Packed is the messages of a bundle that is being made.
type Packed struct {
	// Cut is set if older ones were left out for their size or number.
	Cut bool

	newestFirst  []line
	certificates map[protocol.DeviceID]jsontext.Value
	nicknames    map[protocol.AccountID]string
}

// line is an encoded [entry], with the devices whose certificates it needs.
type line struct {
	json    []byte
	signers []protocol.DeviceID
}

// Pack reads as many of the selected messages as a bundle holds, from the newest back.
func Pack(tx *profile.Tx, g groups.Group, which Selection) (*Packed, error) {
	p := &Packed{certificates: map[protocol.DeviceID]jsontext.Value{}, nicknames: map[protocol.AccountID]string{}}
	for account, nickname := range g.Nicknames {
		if nickname.Name != "" {
			p.nicknames[account] = nickname.Name
		}
	}
	chat, _ := history.GetChat(tx, string(g.ID))
	edge, _ := history.AtSequence(tx, chat.ID, which.End)
	room := MaxSize - maxLine
	// An author chooses a message's time, so only a whole page of old ones ends the search.
	for recent := true; recent; {
		page := history.Page(tx, chat, edge.Place, false, pageSize)
		recent = false
		for _, m := range slices.Backward(page) {
			edge, recent = m, recent || !m.SentAt.Before(which.Oldest)
			sequence, err := strconv.ParseInt(m.WireID, 10, 64)
			if err != nil || !which.has(sequence) || !lasting(m) || m.SentAt.Before(which.Oldest) || !which.Admits(m) {
				continue
			}
			next, err := p.lineOf(tx, g.ID, m, sequence)
			if err != nil {
				return nil, err
			}
			room -= len(next.json) + 1
			p.Cut = room < 0 || p.Len() == maxMessages
			if p.Cut {
				return p, nil
			}
			p.newestFirst = append(p.newestFirst, next)
		}
	}
	return p, nil
}

// lasting reports whether m is something said that is not to disappear.
func lasting(m history.Message) bool {
	return m.Notice == "" && !m.Waiting && m.TTL == 0 && m.ExpiresAt.IsZero()
}

func (p *Packed) lineOf(tx *profile.Tx, id group.ID, m history.Message, sequence int64) (l line, err error) {
	usable := func(proof *group.Proof) bool {
		if proof == nil {
			return false
		}
		if p.certificates[proof.Device] == nil {
			certificate, kept := groups.Signer(tx, id, proof.Device)
			if !kept {
				return false
			}
			p.certificates[proof.Device] = jsontext.Value(certificate.JSON())
		}
		l.signers = append(l.signers, proof.Device)
		return true
	}
	var e entry
	switch {
	case !usable(m.Proof):
	case m.Revision > 0:
		e.Edit = m.Proof
	default:
		e.Proof = m.Proof
	}
	if e.Proof == nil {
		content := group.Content{Body: m.Body(), Attachments: m.Attachments, Identity: protocol.Identity{LocalID: m.LocalID}}
		parent, _ := history.Get(tx, m.ReplyTo)
		if answers, err := strconv.ParseInt(parent.WireID, 10, 64); err == nil {
			content.ReplyTo = &answers
		}
		e.Told, err = protocol.Encode(told{sequence, m.From, m.SentAt.Unix(), content, m.Edited})
		if err != nil {
			return l, err
		}
	}
	for _, r := range m.Reactions {
		if len(r.Emoji) > 0 && usable(r.Proof) {
			e.Reactions = append(e.Reactions, *r.Proof)
		}
	}
	l.json, err = json.Marshal(e)
	return l, err
}

// Len returns the number of messages.
func (p *Packed) Len() int { return len(p.newestFirst) }

// Encode returns the bundle. It leaves out the oldest messages until that has at most limit bytes.
func (p *Packed) Encode(limit int) ([]byte, error) {
	for {
		data, err := p.encode()
		if err != nil || len(data) <= limit {
			return data, err
		}
		if p.Len() == 0 {
			p.nicknames = nil
			return p.encode()
		}
		p.newestFirst, p.Cut = p.newestFirst[:int(0.9*float64(p.Len())*float64(limit)/float64(len(data)))], true
	}
}

func (p *Packed) encode() ([]byte, error) {
	h := header{map[protocol.DeviceID]jsontext.Value{}, p.nicknames}
	for _, l := range p.newestFirst {
		for _, device := range l.signers {
			h.Certificates[device] = p.certificates[device]
		}
	}
	first, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	w, _ := flate.NewWriter(&data, flate.BestSpeed) // the level is valid
	_, _ = w.Write(append(first, '\n'))             // Close reports a failure
	for _, l := range slices.Backward(p.newestFirst) {
		_, _ = w.Write(append(l.json, '\n'))
	}
	err = w.Close()
	return data.Bytes(), err
}
