package client

// examineFolders has a finding only if the embedded relay's data could not be put under the profile's keys.
func (o *owner) examineFolders() []Finding {
	if err := o.SealRelay(); err != nil {
		return []Finding{{
			Check: "keys", Detail: "the embedded relay's data is not encrypted: " + err.Error(),
			Advice: "make room on the disk if it is full, and run `godwit doctor --repair`",
		}}
	}
	return nil
}
