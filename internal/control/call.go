package control

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ErrNoOwner means that no process serves the folder, or that it stopped before it answered.
// The call may or may not have been carried out.
var ErrNoOwner = errors.New("no running Godwit answered")

// Call runs a method in the process that owns dir. A refusal is an [*fault.Error].
func Call[R, P any](ctx context.Context, dir, method string, params P) (R, error) {
	var result R
	raw, err := json.Marshal(params)
	if err != nil {
		return result, err
	}
	res, err := exchange(ctx, dir, request{method, raw})
	switch {
	case err != nil:
		return result, err
	case res.Error != nil:
		return result, res.Error
	}
	err = json.Unmarshal(res.Result, &result)
	return result, err
}

func exchange(ctx context.Context, dir string, req request) (response, error) {
	var res response
	path, err := socketPath(dir)
	if err == nil { // A caller makes no folder: one made by root would lock the real owner out.
		err = checkPrivate(filepath.Dir(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return res, ErrNoOwner
	} else if err != nil {
		return res, err
	}
	conn, err := dial(ctx, dir, path)
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		err = json.MarshalWrite(conn, req)
		if err == nil {
			err = json.UnmarshalDecode(jsontext.NewDecoder(conn), &res)
		}
	}
	switch {
	case err == nil:
		return res, nil
	case ctx.Err() != nil:
		return res, ctx.Err()
	}
	return res, ErrNoOwner
}
