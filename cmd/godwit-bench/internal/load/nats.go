//go:build linux

package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/protocol"
)

const natsConfig = `listen: "127.0.0.1:-1"
ports_file_dir: %[1]q
jetstream { store_dir: %[1]q, sync_interval: always }
`

type natsServer struct {
	ctx     context.Context
	process *proc.Process
	senders []jetstream.JetStream
	stream  jetstream.Stream
}

// NATS starts JetStream in dir, with one file stream that has a subject for each account.
func NATS(ctx context.Context, program, dir string, shape Shape) (Server, error) {
	config := filepath.Join(dir, "nats.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, natsConfig, dir), 0o600); err != nil {
		return nil, err
	}
	process, err := proc.Start(proc.Command(ctx, dir, program, "--config", config))
	if err != nil {
		return nil, err
	}
	s := &natsServer{ctx: ctx, process: process}
	if err := s.connect(dir, shape); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *natsServer) connect(dir string, shape Shape) (err error) {
	var ports struct {
		Clients []string `json:"nats"`
	}
	if err := s.process.Until(func() error {
		files, _ := filepath.Glob(filepath.Join(dir, "*.ports"))
		if len(files) == 0 {
			return os.ErrNotExist
		}
		data, err := os.ReadFile(files[0])
		return protocol.First(err, protocol.Decode(data, &ports))
	}); err != nil {
		return err
	}
	for range shape.Senders {
		conn, err := nats.Connect(ports.Clients[0], nats.NoReconnect(), nats.Timeout(proc.Patience))
		if err != nil {
			return err
		}
		sender, err := jetstream.New(conn, jetstream.WithDefaultTimeout(proc.Patience))
		if err != nil {
			return err
		}
		s.senders = append(s.senders, sender)
	}
	s.stream, err = s.senders[0].CreateStream(s.ctx, jetstream.StreamConfig{Name: "mail", Subjects: []string{"mail.*"}, Storage: jetstream.FileStorage})
	return err
}

func (*natsServer) ready() error { return nil }

func (s *natsServer) prepare(sender, recipient int) (func() error, error) {
	subject, content := fmt.Sprint("mail.", recipient), protocol.Random(Size)
	return func() error {
		_, err := s.senders[sender].Publish(s.ctx, subject, content)
		return err
	}, nil
}

func (s *natsServer) Stored() (int, error) {
	info, err := s.stream.Info(s.ctx)
	if err != nil {
		return 0, err
	}
	return int(info.State.Msgs), nil
}

func (s *natsServer) Close() {
	for _, sender := range s.senders {
		sender.Conn().Close()
	}
	s.process.Stop()
}
