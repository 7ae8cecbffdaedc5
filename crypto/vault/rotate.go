package vault

import (
	"encoding/binary"
	"maps"
	"slices"
)

// withNew returns the keys with one more, and its number.
func (k Keys) withNew() (Keys, uint32) {
	number := max(k.Passing, k.Current) + 1
	k.Data = maps.Clone(k.Data)
	k.Data[number] = NewKey()
	return k, number
}

// WithPassing returns the keys with a fresh one for short-lived secrets. Earlier ones are kept.
func (k Keys) WithPassing() Keys {
	next, number := k.withNew()
	next.Passing = number
	return next
}

// Renewed returns the keys with fresh ones for all new values. The current one starts to retire.
func (k Keys) Renewed() Keys {
	next, number := k.withNew()
	next.Current, next.Retiring = number, append(slices.Clip(k.Retiring), k.Current)
	return next.WithPassing()
}

// WithoutSpent returns the keys without the former ones for short-lived secrets.
func (k Keys) WithoutSpent() Keys {
	k.Data = maps.Clone(k.Data)
	maps.DeleteFunc(k.Data, func(number uint32, _ []byte) bool {
		return number != k.Current && number != k.Passing && !slices.Contains(k.Retiring, number)
	})
	return k
}

// HasSpent reports whether [Keys.WithoutSpent] would leave any out.
func (k Keys) HasSpent() bool { return len(k.Data) > len(k.Retiring)+2 }

// WithoutRetiring returns the keys without the former ones for lasting values.
func (k Keys) WithoutRetiring() Keys {
	k.Data = maps.Clone(k.Data)
	for _, number := range k.Retiring {
		delete(k.Data, number)
	}
	k.Retiring = nil
	return k
}

// Current returns the number of the key that [Vault.Seal] uses.
func (v *Vault) Current() uint32 { return v.current }

// Retiring reports whether any key is retiring.
func (v *Vault) Retiring() bool { return len(v.retiring) > 0 }

// Outdated reports whether a sealed value is under a key that is retiring.
func (v *Vault) Outdated(sealed []byte) bool {
	number, width := binary.Uvarint(sealed)
	return width > 0 && slices.Contains(v.retiring, uint32(number))
}
