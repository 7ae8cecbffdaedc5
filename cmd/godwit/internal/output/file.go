package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/godwit-im/godwit/client"
)

// WriteNewFile writes a private file, and never replaces one.
func WriteNewFile(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &client.Error{
			Code:    client.CodeBadInput,
			Message: fmt.Sprintf("cannot create %q: %v", path, pathErr.Err),
			Hint:    "name a new file, in a folder that you can write to",
		}
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Sync(), file.Close())
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
