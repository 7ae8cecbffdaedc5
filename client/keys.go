package client

import (
	"errors"
	"strings"

	"github.com/godwit-im/godwit/storage/profile"
)

// HasKeys reports whether this client has the profile open, or could take it over with no prompt. A
// guest no longer can once the passphrase has been changed.
func (c *Client) HasKeys() bool {
	if c.current() != nil || !c.attaching.TryLock() { // if it is attaching, its calls will show how that went
		return true
	}
	defer c.attaching.Unlock()
	if c.access == nil {
		return false
	}
	_, err := c.access.Opener()
	return !errors.Is(err, profile.ErrAccessEnded)
}

// IsKeyringLocked reports whether err says that the OS keyring has not given out the profile's key.
func IsKeyringLocked(err error) bool {
	return ErrorCode(err) == CodeProfileLocked && strings.Contains(err.Error(), profile.ErrKeyring.Error())
}
