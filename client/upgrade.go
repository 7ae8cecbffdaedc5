package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/godwit-im/godwit/client/internal/build"
	"github.com/godwit-im/godwit/internal/control"
)

const (
	// restartFile, in the profile's folder, says which build last asked which owner to restart.
	restartFile = "restart-asked"
	// restartGrace is how long a guest leaves the profile to an owner that is restarting.
	restartGrace = 3 * time.Second
)

// restartOp, like [helloOp], is called across versions, so it must stay as it is.
var restartOp = defineDo("restart", func(o *owner, _ context.Context, _ none) error {
	if o.restart != nil {
		go o.restart()
	}
	return nil
})

// reconcile decides what to do about an owner that may be another build. With no error, either it
// can be used, or it is restarting.
func (c *Client) reconcile(ctx context.Context, owner greeting) (restarting bool, err error) {
	self := c.greeting
	matches := owner.Operations == self.Operations
	newer := owner.Operations == "" || self.build().Newer(owner.build())
	if owner.Service && newer && (!matches || build.CompareVersions(self.Version, owner.Version) > 0) && c.askToRestart(ctx, owner) {
		return true, nil
	}
	if matches {
		return false, nil
	}
	which := fmt.Sprintf("an older Godwit (%s), in process %d", cmp.Or(owner.Version, "version unknown"), owner.PID)
	var hint string
	switch {
	case !newer:
		which = fmt.Sprintf("a newer Godwit (%s), in process %d", owner.Version, owner.PID)
		hint = "start the installed Godwit instead of this one, which is " + self.Version
	case owner.Service:
		hint = "restarting it did not bring this version; run `godwit service stop`, then `godwit service install` with this program"
	case owner.Screen:
		hint = "quit that screen, and start it again"
	default:
		hint = fmt.Sprintf("end it, with Ctrl+C or `kill %d`, and start it again", owner.PID)
	}
	return false, &Error{Code: CodeProfileLocked, Message: "this profile is open in " + which, Hint: hint}
}

// askToRestart reports whether the owner is restarting. One build asks another only once, across
// processes, as the program that the owner starts may be no newer than itself.
func (c *Client) askToRestart(ctx context.Context, owner greeting) bool {
	path := filepath.Join(c.options.Dir, restartFile)
	builds := fmt.Sprintln(c.greeting.build(), c.greeting.Operations, owner.build(), owner.Operations)
	asked, _ := os.ReadFile(path) // nobody has asked, if there is none
	if instance, ok := strings.CutPrefix(string(asked), builds); ok && instance != "" {
		info, err := os.Stat(path)
		return err == nil && instance == owner.Instance && time.Since(info.ModTime()).Abs() < ownerPatience
	}
	if os.WriteFile(path, []byte(builds+owner.Instance), 0o600) != nil {
		return false
	}
	_, _ = control.Call[none](ctx, c.options.Dir, restartOp.name, none{}) // its next greeting shows how it went
	return true
}
