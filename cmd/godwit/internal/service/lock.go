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
	ctx, cancel := context.WithTimeout(ctx, time.Second) // isLocked holds it for a moment
	defer cancel()
	file, err := awaitLock(ctx, filepath.Join(folder, lockName))
	if err != nil && errors.Is(err, ctx.Err()) {
		return nil, nil
	}
	return file, err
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

// awaitLock waits until nobody else holds the file at path, and holds it until it is closed.
func awaitLock(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := poll(ctx, func() bool { return tryLock(file) }); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
