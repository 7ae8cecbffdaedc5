package command

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/env"
	"github.com/godwit-im/godwit/internal/settings"
)

func (a *app) save() *cobra.Command {
	return define("save ID [DIR]", `Download a message's attachments, and print their paths.

Without DIR they go to the download folder. Each is checked against its signed hash
first, and nothing is overwritten. A download that is cut short resumes next time.`,
		"godwit read Bob --ids\ngodwit save ID .",
		a.local(func(ctx context.Context, c *client.Client, args []string) error {
			dir, err := a.downloadFolder(args[1:])
			if err != nil {
				return err
			}
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			stalled := time.AfterFunc(time.Duration(a.timeout), func() { cancel(context.DeadlineExceeded) })
			defer stalled.Stop()
			stop := a.showFiles(ctx, c, args[0], "downloading", func() { stalled.Reset(time.Duration(a.timeout)) })
			paths, err := c.SaveFiles(ctx, args[0], dir)
			stop()
			for _, path := range paths {
				a.out.Result(struct {
					Path string `json:"path"`
				}{path}, path)
			}
			if err != nil && ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return noSuchMessage(err)
		}))
}

// downloadFolder returns the DIR argument, else the folder in the settings.
func (a *app) downloadFolder(args []string) (string, error) {
	if len(args) > 0 && args[0] != "" {
		return args[0], nil
	}
	profile, err := a.profile()
	if err != nil {
		return "", err
	}
	chosen, _ := settings.Load(profile.Settings)
	dir, err := env.Env(os.Environ()).Path(cmp.Or(chosen.Downloads, settings.Default().Downloads))
	if err != nil {
		return "", &client.Error{Code: client.CodeBadInput, Message: err.Error(), Hint: "name a folder: `godwit save ID DIR`"}
	}
	return dir, nil
}

// showFiles shows the progress of a message's upload or download, and calls moved whenever there is
// some, until stop is called.
func (a *app) showFiles(ctx context.Context, c *client.Client, id, what string, moved func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	cursor, err := c.Cursor(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for err == nil {
			var changes []client.Change
			changes, err = c.Changes(ctx, cursor)
			for _, change := range changes {
				if cursor = change.Cursor; change.MessageID != id || change.Message == nil {
					continue
				}
				for _, file := range change.Message.Files {
					if file.Done > 0 {
						a.out.Progress(what+" "+file.Name, file.Done, file.Size)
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
