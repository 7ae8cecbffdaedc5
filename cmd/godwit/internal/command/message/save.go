package message

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/cmd/godwit/internal/cli"
	"github.com/godwit-im/godwit/cmd/godwit/internal/lookup"
	"github.com/godwit-im/godwit/cmd/godwit/internal/output"
	environment "github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
)

// Save returns "godwit save".
func Save(env *cli.Env) *cobra.Command {
	return cli.Define("save ID [DIR]", `Download a message's attachments, and print their paths.

Without DIR they go to the download folder. Each is checked against its signed hash
first, and nothing is overwritten. A download that is cut short resumes next time.`,
		"godwit read Bob --ids\ngodwit save ID .",
		env.Local(func(ctx context.Context, c *client.Client, args []string) error {
			dir, err := downloadFolder(env, args[1:])
			if err != nil {
				return err
			}
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			stalled := time.AfterFunc(env.Timeout(), func() { cancel(context.DeadlineExceeded) })
			defer stalled.Stop()
			stop := showFileProgress(ctx, env.Out, c, args[0], "downloading", func() { stalled.Reset(env.Timeout()) })
			paths, err := c.SaveFiles(ctx, args[0], dir)
			stop()
			for _, path := range paths {
				env.Out.Result(struct {
					Path string `json:"path"`
				}{path}, path)
			}
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return lookup.WithMessageHint(err)
		}))
}

// downloadFolder returns the DIR argument, else the folder in the settings.
func downloadFolder(env *cli.Env, args []string) (string, error) {
	if len(args) > 0 && args[0] != "" {
		return args[0], nil
	}
	profile, err := env.Profile()
	if err != nil {
		return "", err
	}
	chosen, problem := settings.Load(profile.Settings)
	if problem != nil {
		env.Out.Advise("The default download folder is used, because of %v", problem)
	}
	dir, err := environment.Env(os.Environ()).Expand(cmp.Or(chosen.Downloads, settings.Default().Downloads))
	if err != nil {
		return "", &client.Error{Code: client.CodeBadInput, Message: "the downloads setting cannot be used: " + err.Error(), Hint: "name a folder: `godwit save ID DIR`"}
	}
	return dir, nil
}

// showFileProgress shows the progress of a message's upload or download, and calls moved whenever there is
// some, until stop is called.
func showFileProgress(ctx context.Context, out *output.Printer, c *client.Client, id, what string, moved func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	cursor, err := c.Cursor(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for err == nil {
			var changes []client.Change
			changes, err = c.Changes(ctx, cursor)
			for _, change := range changes {
				cursor = change.Cursor
				if change.MessageID != id || change.Message == nil {
					continue
				}
				for _, file := range change.Message.Files {
					if file.Done > 0 {
						out.Progress(what+" "+file.Name, file.Done, file.Size)
						moved()
					}
				}
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
