package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const lockName = "lock"

// lock makes this the folder's only process, until the file is closed. It returns nil if there is another.
func lock(ctx context.Context, folder string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(folder, lockName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // isLocked holds it for a moment
	defer cancel()
	if poll(ctx, func() bool { return tryLock(file) }) != nil {
		return nil, file.Close()
	}
	return file, nil
}

// isLocked reports whether the process is there, even if it does not answer.
func isLocked(folder string) bool {
	file, err := os.OpenFile(filepath.Join(folder, lockName), os.O_RDWR, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return !tryLock(file)
}

// awaitInstalling waits until no other command is installing the service, and keeps them out until the file is closed.
func awaitInstalling(ctx context.Context, folder string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(folder, "installing"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := poll(ctx, func() bool { return tryLock(file) }); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
