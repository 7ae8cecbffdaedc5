//go:build linux

package load

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/protocol/link"
)

// Serve starts a relay on loopback with its data in dir, and returns its link.
func Serve(ctx context.Context, program, dir string, flags ...string) (*proc.Process, string, error) {
	cmd := proc.Command(ctx, dir, program, append([]string{"relay", "serve", "--data", "relay", "--log-level", "warn"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, "", err
	}
	process, err := proc.Start(cmd)
	if err != nil {
		return nil, "", err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return nil, "", process.Explain(err)
	}
	return process, strings.TrimSpace(line), nil
}

type godwit struct {
	process  *proc.Process
	relay    protocol.RelayHint
	accounts []*account
	senders  []socket
}

// Godwit starts a relay in dir. Its limits on one address are raised, as all accounts come from one.
func Godwit(ctx context.Context, program, dir string, shape Shape) (Server, error) {
	process, text, err := Serve(ctx, program, dir, "--registration", "open", "--limit", "anonymous-rate=100000")
	if err != nil {
		return nil, err
	}
	l, err := link.ParseRelay(text, network)
	s := &godwit{process, l.RelayHint, make([]*account, shape.Accounts), make([]socket, shape.Senders)}
	if err == nil {
		err = inParallel(shape.Accounts, func(i int) (err error) {
			s.accounts[i], err = newAccount(s.relay)
			return err
		})
	}
	if err != nil {
		return nil, process.Explain(err)
	}
	return s, nil
}

// prepare seals a message as a client does, with the grant that a contact holds.
func (s *godwit) prepare(sender, recipient int) (func() error, error) {
	from, to := s.accounts[sender], s.accounts[recipient]
	header := protocol.Header{
		MessageID: protocol.NewMessageID(), CreatedAt: time.Now().Unix(),
		From: from.certificate.Account, FromDevice: from.deviceID, To: to.certificate.Account,
	}
	envelope, key, err := protocol.SealEnvelope(network, rand.Reader, from.device, header, protocol.Random(Size))
	if err != nil {
		return nil, err
	}
	params := protocol.SendParams{Envelope: envelope}
	params.Authorization.Grant = protocol.NewGrant(network, to.device, header.To, header.From)
	params.RecipientBoxes, err = header.SealBoxes(network, rand.Reader, key, protocol.Devices{to.deviceID: to.certificate})
	if err != nil {
		return nil, err
	}
	frame := request(protocol.MessageSend, protocol.MustEncode(params))
	return func() error {
		result, err := s.senders[sender].call(frame)
		if status := result.Get("status"); err == nil && string(status) != `"`+protocol.TargetAccepted+`"` {
			err = fmt.Errorf("a message has the status %s", status)
		}
		return err
	}, nil
}

// ready gives the senders new connections. Nothing answers the relay's pings between rounds.
func (s *godwit) ready() error {
	return inParallel(len(s.senders), func(i int) (err error) {
		if s.senders[i].Conn != nil {
			s.senders[i].Close()
		}
		s.senders[i], err = s.accounts[i].signIn(s.relay)
		return err
	})
}

// Stored reads every account's timeline.
func (s *godwit) Stored() (int, error) {
	var count atomic.Int64
	err := inParallel(len(s.accounts), func(i int) error {
		c, err := s.accounts[i].signIn(s.relay)
		if err != nil {
			return err
		}
		defer c.Close()
		for after, more := int64(-1), true; more; {
			var page protocol.TimelinePage
			doc, err := c.call(request(protocol.TimelineSync, protocol.MustEncode(protocol.SyncParams{After: &after})))
			if err := protocol.First(err, protocol.Decode(doc, &page)); err != nil {
				return err
			}
			count.Add(int64(len(page.Items)))
			after, more = after+int64(len(page.Items)), page.HasMore
		}
		return nil
	})
	return int(count.Load()), err
}

func (s *godwit) Close() {
	for _, c := range s.senders {
		if c.Conn != nil {
			c.Close()
		}
	}
	s.process.Stop()
}
