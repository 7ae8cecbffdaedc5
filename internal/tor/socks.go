package tor

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

// socksError is the code with which tor turned down a connection. It names no address.
type socksError byte

const (
	socksGeneral       socksError = 0x01
	socksUnreachable   socksError = 0x04
	socksRefused       socksError = 0x05
	socksTimedOut      socksError = 0x06
	onionNotFound      socksError = 0xf0
	onionIntroFailed   socksError = 0xf2
	onionRendFailed    socksError = 0xf3
	onionBadAddress    socksError = 0xf6
	onionIntroTimedOut socksError = 0xf7
)

var socksWords = map[socksError]string{
	socksGeneral:       "Tor could not make the connection",
	0x02:               "Tor does not carry connections to this address and port",
	0x03:               "Tor found no route to the host",
	socksUnreachable:   "Tor could not find or reach the host",
	socksRefused:       "the host was reached through Tor, but refused the connection",
	socksTimedOut:      "the host did not answer through Tor in time",
	onionNotFound:      "the onion service is offline: Tor has no record of it",
	0xf1:               "Tor's record of the onion service is damaged",
	onionIntroFailed:   "the onion service is offline: it has left the places where it waits for visitors",
	onionRendFailed:    "the onion service did not come to meet the connection",
	0xf4:               "the onion service admits only visitors with a key",
	0xf5:               "the onion service turned down this visitor's key",
	onionBadAddress:    "the onion address is not valid: check it for a typing mistake",
	onionIntroTimedOut: "the onion service did not answer in time",
}

func (e socksError) Error() string {
	if words, ok := socksWords[e]; ok {
		return words
	}
	return fmt.Sprintf("Tor could not make the connection (code %#x)", byte(e))
}

// destination is a host, which Tor resolves, and a port.
type destination struct {
	host string // at most 255 bytes
	port uint16
}

// dialSOCKS connects through tor's SOCKS port, on the circuit of the given name.
// It speaks SOCKS5 itself because x/net/proxy hides the reply's code and puts the address in its errors.
func dialSOCKS(ctx context.Context, socks, circuit string, to destination) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", socks)
	if err != nil {
		return nil, errors.Join(errStopped, ctx.Err())
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = handshake(conn, circuit, to)
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func handshake(conn io.ReadWriter, circuit string, to destination) error {
	const version, withLogin, loginVersion, connect, byName, byIPv6 = 5, 2, 1, 1, 3, 4
	counted := func(s string) []byte { return append([]byte{byte(len(s))}, s...) }
	var answer []byte
	for _, step := range []struct {
		say  []byte
		size int  // of the answer
		want byte // its second byte
	}{
		{[]byte{version, 1, withLogin}, 2, withLogin},
		{slices.Concat([]byte{loginVersion}, counted("godwit"), counted(circuit)), 2, 0},
		{binary.BigEndian.AppendUint16(append([]byte{version, connect, 0, byName}, counted(to.host)...), to.port), 10, 0},
	} {
		answer = make([]byte, step.size)
		if _, err := conn.Write(step.say); err != nil {
			return errStopped
		}
		if _, err := io.ReadFull(conn, answer); err != nil {
			return errStopped
		}
		if answer[1] != step.want {
			return socksError(answer[1])
		}
	}
	if answer[3] == byIPv6 {
		if _, err := io.CopyN(io.Discard, conn, net.IPv6len-net.IPv4len); err != nil {
			return errStopped
		}
	}
	return nil
}
