//go:build linux

package rows

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/proc"
	"github.com/godwit-im/godwit/cmd/godwit-bench/internal/report"
)

// fileMemory is the most that any process may have resident while files pass, in MiB.
const fileMemory = 80

// files reports the peak memory of each process that has a part in sending or saving files. It has one round.
func (b *Bench) files(ctx context.Context) (lines []report.Line, _ error) {
	for _, load := range []struct {
		count int
		size  int64
		guest bool
	}{{1, b.File / 100, false}, {1, b.File, false}, {client.MaxFiles, b.File, false}, {client.MaxFiles, b.File, true}} {
		p := &pair{bench: b}
		peaks, err := p.passFiles(ctx, load.count, load.size, load.guest)
		p.close()
		if err := errors.Join(err, os.RemoveAll(p.dir)); err != nil {
			return nil, err
		}
		for _, peak := range peaks {
			work := fmt.Sprintf("Peak memory, %d × %d KiB: %s", load.count, load.size>>10, peak.of)
			lines = append(lines, report.Line{Work: work, Unit: " MiB", Target: fileMemory, Absolute: true, Godwit: []float64{peak.mib}})
		}
	}
	return lines, nil
}

type peak struct {
	of  string
	mib float64
}

// watchMemory samples a process, less its mapped store, until stop is called.
func watchMemory(p *proc.Process, name string) (stop func() peak) {
	ctx, cancel := context.WithCancel(context.Background())
	var most int
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for ; ctx.Err() == nil; pause(ctx, 10*time.Millisecond) {
			resident, _ := p.Resident(".db") // it fails once the process has ended
			most = max(most, resident)
		}
	})
	return func() peak {
		cancel()
		sampling.Wait()
		return peak{name, float64(most) / (1 << 20)}
	}
}

// passFiles has Alice send files and Bob save them, each by a command that is the owner or a guest of `godwit run`.
func (p *pair) passFiles(ctx context.Context, count int, size int64, guest bool) (peaks []peak, _ error) {
	if err := p.populate(ctx, cast{}); err != nil {
		return nil, err
	}
	send := []string{"send", p.toBob, "files", "--original", "--wait", "delivered"}
	for i := range count {
		path := filepath.Join(p.dir, fmt.Sprint("file", i))
		if err := writeRandom(path, size); err != nil {
			return nil, err
		}
		send = append(send, "--file", path)
	}
	command := func(home string, args ...string) error {
		name := args[0]
		if guest {
			owner, err := proc.Start(p.bench.godwit(ctx, home, "run"))
			if err != nil {
				return err
			}
			defer owner.Stop()
			if err := owner.Until(func() error { return serving(home) }); err != nil {
				return err
			}
			stop := watchMemory(owner, "the owner during "+name)
			defer func() { peaks = append(peaks, stop()) }()
			name += " as a guest"
		}
		cmd := p.bench.godwit(ctx, home, append(args, "--timeout", "10m")...)
		running, err := proc.Start(cmd)
		if err != nil {
			return err
		}
		stop := watchMemory(running, name)
		running.Wait()
		peaks = append(peaks, stop())
		if !cmd.ProcessState.Success() {
			return running.Explain(errors.New(name + " failed"))
		}
		return nil
	}
	stop := watchMemory(p.relays[0], "the relay")
	var id string
	err := command(p.alice(), send...)
	if err == nil {
		id, err = p.bobsLast(ctx)
	}
	if err == nil {
		err = command(p.bob(), "save", id, filepath.Join(p.dir, "saved"))
	}
	return append(peaks, stop()), err
}

func serving(home string) error {
	_, err := os.Stat(filepath.Join(profileIn(home), "run", "control"))
	return err
}

// bobsLast returns the ID of the last message that Bob has got. Its files are not fetched.
func (p *pair) bobsLast(ctx context.Context) (string, error) {
	bob, err := client.Open(ctx, client.Options{Dir: profileIn(p.bob()), FetchOnRequest: true})
	if err != nil {
		return "", err
	}
	defer bob.Close()
	if err := syncAll(ctx, bob); err != nil {
		return "", err
	}
	messages, err := bob.Messages(ctx, p.toAlice, client.Page{Limit: 1})
	if err != nil {
		return "", err
	}
	return messages[0].ID, nil
}

func writeRandom(path string, size int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Close())
}
