package core

import "github.com/godwit-im/godwit/storage/profile"

// View runs a read that returns a value.
func View[T any](store *profile.Store, fn func(*profile.Tx) (T, error)) (T, error) {
	return within(store.View, fn)
}

// Write runs a change that returns a value.
func Write[T any](store *profile.Store, fn func(*profile.Tx) (T, error)) (T, error) {
	return within(store.Update, fn)
}

func within[T any](transact func(func(*profile.Tx) error) error, fn func(*profile.Tx) (T, error)) (value T, err error) {
	err = transact(func(tx *profile.Tx) (err error) {
		value, err = fn(tx)
		return err
	})
	return value, err
}
