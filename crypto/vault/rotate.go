package vault

import "maps"

// WithPassing returns the keys with a fresh one for short-lived secrets. Earlier ones are kept.
func (k Keys) WithPassing() Keys {
	k.Data = maps.Clone(k.Data)
	k.Passing = max(k.Passing, k.Current) + 1
	k.Data[k.Passing] = NewKey()
	return k
}

// WithoutSpent returns only the two keys that new values go under.
func (k Keys) WithoutSpent() Keys {
	k.Data = map[uint32][]byte{k.Current: k.Data[k.Current], k.Passing: k.Data[k.Passing]}
	return k
}
