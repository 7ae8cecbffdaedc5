package bundle

import (
	"bytes"
	"compress/flate"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/godwit-im/godwit/client/internal/edits"
	"github.com/godwit-im/godwit/client/internal/groups"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/client/internal/mention"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/group"
	"github.com/godwit-im/godwit/storage/profile"
)

const pageSize = 256

// Selection says which messages to pack.
type Selection struct {
	Stretch
	// Missed is for one who was a member all along: all of the stretch is packed, with the changes made
	// in it. Otherwise disappearing messages stay out, and Oldest and Admits apply.
	Missed bool
	// Oldest is when the oldest of them may have been written.
	Oldest time.Time
	Admits func(history.Message) bool
}

// Packed is the messages of a bundle that is being made.
type Packed struct {
	// Cut is set if older ones were left out for their size or number.
	Cut bool
	// Unread is set if one was left out because it waits for its key.
	Unread bool

	// newestFirst has the changes ahead of the messages, so that they are the last to be left out.
	newestFirst  []line
	size         int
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
	changes := groups.PlaceProofs(tx, g.ID, max(which.First, g.Chain.Base), which.End)
	if which.Missed {
		changes = append(changes, groups.Changes(tx, g.ID, which.First, which.End)...)
	}
	for _, proof := range slices.Backward(changes) {
		if err := p.addChange(tx, g.ID, proof); err != nil || p.Cut {
			return p, err
		}
	}
	start, _ := history.AtSequence(tx, chat.ID, which.First)
	// An author chooses a message's time, so only a whole page of old ones ends the search.
	for recent := true; recent; {
		page := history.Page(tx, chat, edge.Place, false, pageSize)
		recent = false
		for _, m := range slices.Backward(page) {
			if bytes.Compare(m.Place, start.Place) < 0 {
				return p, nil
			}
			edge, recent = m, recent || !m.SentAt.Before(which.Oldest)
			sequence, placed := m.Sequence()
			p.Unread = p.Unread || m.Waiting
			if !placed || !which.has(sequence) || !which.wants(m) {
				continue
			}
			if err := p.addMessage(tx, g, m, sequence, which.Missed); err != nil || p.Cut {
				return p, err
			}
		}
	}
	return p, nil
}

func (s Selection) wants(m history.Message) bool {
	if s.Missed {
		return edits.OthersHave(m)
	}
	return lasting(m) && !m.SentAt.Before(s.Oldest) && s.Admits(m)
}

// lasting reports whether m is something said that is not to disappear.
func lasting(m history.Message) bool {
	return m.Notice == "" && !m.Waiting && m.TTL == 0 && m.ExpiresAt.IsZero()
}

// add appends an entry, or sets Cut if there is no room.
func (p *Packed) add(e entry) (err error) {
	var l line
	for _, proof := range []*group.Proof{e.Proof, e.Edit, e.Change} {
		if proof != nil {
			l.signers = append(l.signers, proof.Device)
		}
	}
	for _, proof := range e.Reactions {
		l.signers = append(l.signers, proof.Device)
	}
	l.json, err = json.Marshal(e)
	p.size += len(l.json) + 1
	p.Cut = p.size > MaxSize-maxLine || p.Len() == maxMessages
	if !p.Cut {
		p.newestFirst = append(p.newestFirst, l)
	}
	return err
}

// usable reports whether there is a proof, and its signer's certificate, which it then holds ready.
func (p *Packed) usable(tx *profile.Tx, id group.ID, proof *group.Proof) bool {
	if proof == nil || p.certificates[proof.Device] != nil {
		return proof != nil
	}
	certificate, kept := groups.Signer(tx, id, proof.Device)
	if kept {
		p.certificates[proof.Device] = jsontext.Value(certificate.JSON())
	}
	return kept
}

func (p *Packed) addChange(tx *profile.Tx, id group.ID, proof *group.Proof) error {
	if !p.usable(tx, id, proof) {
		return nil
	}
	return p.add(entry{Change: proof})
}

func (p *Packed) addMessage(tx *profile.Tx, g groups.Group, m history.Message, sequence int64, missed bool) (err error) {
	var e entry
	switch {
	case !p.usable(tx, g.ID, m.Proof):
	case m.Revision > 0:
		e.Edit = m.Proof
	default:
		e.Proof = m.Proof
	}
	parent, _ := history.Get(tx, m.ReplyTo)
	answers, _ := parent.Sequence()
	if sequence < g.Chain.Base {
		e.Answers, e.PassFor = answers, m.PassFor
	}
	if !m.ExpiresAt.IsZero() {
		e.ExpiresAt = m.ExpiresAt.Unix() + 1
	}
	if e.Proof == nil {
		content := group.Content{Body: m.Body(), Attachments: m.Attachments, Identity: protocol.Identity{LocalID: m.LocalID}}
		if missed {
			content.Identity, content.Mentions = m.Identity, mention.Encode(m.Mentions)
		}
		if answers > 0 {
			content.ReplyTo = &answers
		}
		e.Told, err = protocol.Encode(told{sequence, m.From, m.SentAt.Unix(), content, m.Edited})
		if err != nil {
			return err
		}
	}
	for _, r := range m.Reactions {
		if !missed && len(r.Emoji) > 0 && p.usable(tx, g.ID, r.Proof) && !groups.HistoryWasOff(tx, g.ID, r.Proof.Sequence) {
			e.Reactions = append(e.Reactions, *r.Proof)
		}
	}
	return p.add(e)
}

// Len returns the number of entries.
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
