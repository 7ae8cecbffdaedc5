package client

import (
	"context"

	"github.com/godwit-im/godwit/storage/profile"
)

// OnKeyringWait has fn called whenever the OS keyring has not answered for a second, as a locked one
// does not until its prompt is dealt with. The wait lasts until the context that fn returns ends, or
// without this for two minutes. It holds for the whole process: call it before any profile is used.
func OnKeyringWait(fn func() (context.Context, context.CancelFunc)) { profile.KeyringWait = fn }
