package peer

import (
	"bytes"
	"context"
	"errors"
	"io"

	kbucket "github.com/libp2p/go-libp2p-kbucket"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-yamux/v5"

	"github.com/godwit-im/godwit/protocol"
)

const (
	kadProtocol = "/meshline/kad/1.0.0"
	// bucketSize is Kademlia's k: the size of a bucket, and the number of copies of a value.
	bucketSize = 20
	// maxValueSize is far above a route's 4 KiB, which is measured in canonical form.
	maxValueSize = 32 << 10
)

// kadOpening is repeatable, as every request of the DHT is.
var kadOpening = opening{protocol: kadProtocol, repeatable: true}

// position maps a key or a peer ID's bytes into the keyspace.
func position(key []byte) kbucket.ID { return kbucket.ConvertKey(string(key)) }

// distance compares as bytes.
func distance(target kbucket.ID, id p2p.ID) []byte { return kbucket.Xor(target, position([]byte(id))) }

// serveKad answers a stream's messages in turn. Kademlia has no error reply: an error resets the stream.
func (d *dht) serveKad(c *conn, s *yamux.Stream) error {
	for {
		err := c.serveWithTimeout(s, func() error {
			req, err := readMessage(s)
			if err != nil {
				return err
			}
			reply, err := d.answerKad(c, req)
			if err != nil {
				return err
			}
			return writeFrame(s, reply.encode())
		})
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (d *dht) answerKad(c *conn, req message) (message, error) {
	if (req.value != nil) != (req.op == putValue) {
		return message{}, errors.New("a request has a record if, and only if, it is a PUT_VALUE")
	}
	ctx, cancel := context.WithTimeout(d.life.ctx, callTimeout)
	defer cancel()
	from, reply := d.table.touch(c), message{op: req.op, key: req.key}
	var err error
	switch req.op {
	case putValue:
		var stored bool
		stored, err = d.cfg.Host.PutValue(ctx, from, DHTKey(req.key), req.value)
		if stored {
			reply.value = req.value
		}
		return reply, err
	case getValue:
		reply.value, err = d.cfg.Host.GetValue(ctx, from, DHTKey(req.key))
	}
	reply.closer = d.table.closest(req.key, c.contact.id)
	return reply, err
}

func readMessage(s io.Reader) (message, error) {
	frame, err := protocol.ReadFrame(s)
	if err != nil {
		return message{}, err
	}
	m, err := decodeMessage(frame)
	if len(m.value) > maxValueSize {
		return message{}, errors.New("the record is too large for a route")
	}
	return m, err
}

// roundTrip returns the talk that sends req and reads its answer into reply.
func roundTrip(req message, reply *message) func(stream) error {
	return func(s stream) error {
		if err := writeFrame(s, req.encode()); err != nil {
			return err
		}
		m, err := readMessage(s)
		if err != nil {
			return err
		}
		if m.op != req.op || !bytes.Equal(m.key, req.key) {
			return errors.New("the DHT reply is not to this request")
		}
		*reply = m
		return nil
	}
}

func (d *dht) getFrom(ctx context.Context, relayID string, key DHTKey) ([]byte, error) {
	var reply message
	err := d.dialer.withStream(ctx, relayID, kadOpening, roundTrip(message{op: getValue, key: key[:]}, &reply))
	return reply.value, err
}

func (d *dht) putTo(ctx context.Context, relayID string, key DHTKey, value []byte) (bool, error) {
	var reply message
	err := d.dialer.withStream(ctx, relayID, kadOpening, roundTrip(message{op: putValue, key: key[:], value: value}, &reply))
	return err == nil && bytes.Equal(reply.value, value), err
}
