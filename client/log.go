package client

import (
	"context"
	"path/filepath"
	"time"

	"github.com/godwit-im/godwit/client/internal/logfile"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/storage/profile"
)

// LogFile is a log of at most about 2 MiB that only a profile's keys can read. Any process may write
// to it, unlocked or not; what is written before the profile first opens waits in memory.
//
//	options.LogFile = client.NewLogFile(path, options.Dir)
//	options.Logger = slog.New(slog.NewTextHandler(options.LogFile, nil))
type LogFile struct{ log *logfile.Log }

// NewLogFile returns the log at path, of the profile in dir. It also uses path+".old" and path+".key".
func NewLogFile(path, dir string) *LogFile {
	if whole, err := filepath.Abs(path); err == nil { // another process may be asked to read it
		path = whole
	}
	return &LogFile{logfile.New(path, func() bool { return Exists(dir) })}
}

// Write appends whole lines.
func (f *LogFile) Write(p []byte) (int, error) { return f.log.Write(p) }

// follow keeps the log under the store's keys. A log that cannot be written stops nothing else.
func (f *LogFile) follow(store *profile.Store) {
	secure := func() { _ = f.log.Secure(store) }
	store.OnNewKey(secure)
	store.OnRekey(func(context.Context) error { // in case that failed
		secure()
		return nil
	})
	secure()
}

// LogText is what a [LogFile] holds.
type LogText struct {
	// Lines are oldest first.
	Lines []string
	// Unreadable counts the records that are damaged, or under a key that is gone.
	Unreadable int
}

// logPatience is how long a process that has the profile open gets to read the log.
const logPatience = 5 * time.Second

var logOp = define("log", func(o *owner, _ context.Context, path string) (LogText, error) {
	return readLog(logfile.New(path, nil), o.Store)
})

func readLog(log *logfile.Log, keys logfile.Opener) (LogText, error) {
	lines, unreadable, err := log.Read(keys)
	return LogText{lines, unreadable}, err
}

// ReadLog reads [Options.LogFile]. It does not open the profile's store, so it works when that is
// damaged or held by a process that hangs. It needs the passphrase unless a process has the profile open.
func ReadLog(ctx context.Context, options Options) (LogText, error) {
	if options.LogFile == nil {
		return LogText{}, &Error{Code: CodeBadInput, Message: "the options name no log file"}
	}
	c := &Client{options: options, ctx: ctx, pool: &control.Pool{Dir: options.Dir, Version: operations()}}
	defer c.pool.Close()
	timed, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	if text, err := callOwner(timed, c, logOp, options.LogFile.log.Path()); err == nil || ctx.Err() != nil {
		return text, ctx.Err()
	}
	if err := c.unlock(ctx); err != nil {
		return LogText{}, err
	}
	keys, err := c.access.Opener()
	if err != nil {
		return LogText{}, public(err)
	}
	text, err := readLog(options.LogFile.log, keys)
	return text, public(err)
}
