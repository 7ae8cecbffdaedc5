package webcert

import (
	"context"
	"log/slog"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// zapTo returns a logger for certmagic that writes to log. Its debug messages,
// which quote whole requests, are left out, and so are all fields but a few.
func zapTo(log *slog.Logger) *zap.Logger { return zap.New(zapCore{zapcore.InfoLevel, log}) }

type zapCore struct {
	zapcore.LevelEnabler
	log *slog.Logger
}

func (c zapCore) With([]zapcore.Field) zapcore.Core { return c }
func (zapCore) Sync() error                         { return nil }

func (c zapCore) Check(e zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(e.Level) {
		return checked.AddCore(e, c)
	}
	return checked
}

func (c zapCore) Write(e zapcore.Entry, fields []zapcore.Field) error {
	values := zapcore.NewMapObjectEncoder()
	for _, f := range fields {
		f.AddTo(values)
	}
	var attrs []slog.Attr
	for _, key := range []string{"identifier", "error", "retrying_in"} {
		if value, ok := values.Fields[key]; ok {
			attrs = append(attrs, slog.Any(key, value))
		}
	}
	level := min(slog.Level(e.Level)*4, slog.LevelError) // slog's levels are zap's, four apart
	c.log.LogAttrs(context.Background(), level, "certificate: "+e.Message, attrs...)
	return nil
}
