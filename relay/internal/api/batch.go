package api

// CountItem counts one more item of a batch against the caller's rate, or refuses it. The call itself
// has paid for the first.
func (c *Call) CountItem() error {
	if hook := c.server.cfg.BeforeItem; hook != nil {
		if err := hook(); err != nil {
			return err
		}
	}
	return c.server.signedIn.Take(string(c.Account))
}
