package peer

import (
	"bytes"
	"cmp"
	"errors"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/encoding/protowire"
)

// operation is a Kademlia message's type.
type operation uint64

const (
	putValue operation = 0
	getValue operation = 1
	findNode operation = 4
)

// Field numbers of Kademlia's Message, Record and Peer.
const (
	messageType, messageKey, messageRecord, messageCloser = 1, 2, 3, 8
	recordKey, recordValue                                = 1, 2
	peerID, peerAddress                                   = 1, 2
)

// message is the part of Kademlia's Message that Meshline uses. It is not kad-dht's generated type
// because that leaves out the type of a PUT_VALUE, which the specification has set.
type message struct {
	op     operation
	key    []byte
	value  []byte // nil if there is no record; a record's key is always the message's
	closer []contact
}

func (m message) encode() []byte {
	b := appendBytes(appendVarint(nil, messageType, uint64(m.op)), messageKey, m.key)
	if m.value != nil {
		b = appendBytes(b, messageRecord, appendBytes(appendBytes(nil, recordKey, m.key), recordValue, m.value))
	}
	for _, c := range m.closer {
		peer := appendBytes(nil, peerID, []byte(c.id))
		for _, a := range c.addrs {
			peer = appendBytes(peer, peerAddress, []byte(a.binary))
		}
		b = appendBytes(b, messageCloser, peer)
	}
	return b
}

// decodeMessage keeps at most a bucket of closer peers, and only their public addresses.
func decodeMessage(b []byte) (message, error) {
	var m message
	var hasRecord bool
	var keyOfRecord []byte
	err := eachField(b, func(f field) error {
		switch f.number {
		case messageType:
			m.op = operation(f.varint)
			return f.expect(protowire.VarintType)
		case messageKey:
			m.key = f.bytes
		case messageRecord:
			hasRecord = true
			return cmp.Or(f.expect(protowire.BytesType), eachField(f.bytes, func(f field) error {
				switch f.number {
				case recordKey:
					keyOfRecord = f.bytes
				case recordValue:
					m.value = f.bytes
				}
				return nil
			}))
		case messageCloser:
			if c, ok := decodeContact(f.bytes); ok && len(m.closer) < bucketSize {
				m.closer = append(m.closer, c)
			}
		default:
			return nil
		}
		return f.expect(protowire.BytesType)
	})
	switch {
	case err != nil:
		return message{}, err
	case m.op != putValue && m.op != getValue && m.op != findNode:
		return message{}, errors.New("not a DHT operation of this protocol")
	case len(m.key) == 0 || (m.op != findNode && len(m.key) != len(DHTKey{})):
		return message{}, errors.New("the DHT key has the wrong length")
	case hasRecord && (m.op == findNode || len(m.value) == 0 || !bytes.Equal(keyOfRecord, m.key)):
		return message{}, errors.New("the record does not belong in this DHT message")
	}
	return m, nil
}

func decodeContact(b []byte) (c contact, ok bool) {
	var encoded [][]byte
	err := eachField(b, func(f field) (err error) {
		switch f.number {
		case peerID:
			c.id, err = p2p.IDFromBytes(f.bytes)
		case peerAddress:
			encoded = append(encoded, f.bytes)
		}
		return err
	})
	if err != nil || c.id == "" {
		return contact{}, false
	}
	for _, b := range encoded {
		m, err := multiaddr.NewMultiaddrBytes(b)
		if err != nil {
			continue
		}
		if a, id, ok := splitAddress(m); ok && (id == "" || id == c.id) && !a.private() && len(c.addrs) < maxAddresses {
			c.addrs = append(c.addrs, a)
		}
	}
	return c, true
}
