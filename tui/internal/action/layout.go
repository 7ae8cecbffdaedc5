package action

// roomyRows is the least height of a terminal on which the layout "auto" is roomy.
const roomyRows = 30

// Compact reports whether the screen has the compact layout.
func (e *Env) Compact() bool {
	return e.Settings.Layout == "compact" || e.Settings.Layout == "auto" && e.Rows < roomyRows
}
