package relay

// EmbedHooked is [Embed] for this project's own tests. Of opts it takes the DataDir, the Logger and the Hooks.
func EmbedHooked(opts Options, lan bool) (*Embedded, error) {
	opts = Options{DataDir: opts.DataDir, Logger: opts.Logger, Hooks: opts.Hooks}
	if lan {
		opts.Listen = everywhere + ":0"
	}
	return embed(opts)
}
