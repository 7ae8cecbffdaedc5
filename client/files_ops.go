package client

import (
	"context"
	"fmt"

	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

var (
	sendFilesOp = define("files.attach", (*owner).sendFiles)
	readFileOp  = define("files.read", (*owner).readFile)
	saveFilesOp = define("files.save", (*owner).saveFiles)
)

// Sync is the engine's, and then the work on files that a short-lived process would not get to.
func (o *owner) Sync(ctx context.Context) error {
	if err := o.Engine.Sync(ctx); err != nil {
		return err
	}
	return o.files.Catch(ctx)
}

func (o *owner) filesOf(tx *profile.Tx, m history.Message) []File {
	var list []File
	for _, ref := range m.Attachments {
		file := File{Name: files.Name(ref), Size: ref.Size, Hash: ref.Hash}
		file.Type, _ = ref.Media()
		file.Here, file.Done = o.files.Status(tx, ref)
		list = append(list, file)
	}
	return list
}

func (o *owner) sendFiles(_ context.Context, p sendFilesParams) (sent Message, err error) {
	if protocol.Blank(cleanText(p.Send.Message.Text)) {
		p.Send.Message.Text = ""
	}
	var sources []files.Source
	for _, file := range p.Files {
		sources = append(sources, files.Source{Path: string(file.Path), Original: file.Original})
	}
	err = o.files.Attach(sources, func(tx *profile.Tx, attachments []protocol.ContentReference) (_ string, err error) {
		sent, err = o.compose(tx, p.Send, attachments)
		return sent.ID, err
	})
	for i := range sent.Files {
		sent.Files[i].Here = true
	}
	return sent, err
}

func (o *owner) withFiles(id string) (history.Message, error) {
	return view(o, func(tx *profile.Tx) (history.Message, error) {
		m, ok := history.Get(tx, id)
		if !ok {
			return m, errNoMessage
		}
		if len(m.Attachments) == 0 {
			return m, &Error{Code: CodeNotFound, Message: "that message has no files"}
		}
		return m, nil
	})
}

func (o *owner) readFile(ctx context.Context, p readFileParams) ([]byte, error) {
	m, err := o.withFiles(p.ID)
	if err != nil {
		return nil, err
	}
	if p.Index < 0 || p.Index >= len(m.Attachments) {
		return nil, &Error{Code: CodeNotFound, Message: fmt.Sprintf("that message's files are numbered from 0 to %d", len(m.Attachments)-1)}
	}
	return o.files.Open(ctx, m, m.Attachments[p.Index])
}

func (o *owner) saveFiles(ctx context.Context, p saveFilesParams) ([]string, error) {
	m, err := o.withFiles(p.ID)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, ref := range m.Attachments {
		content, err := o.files.Open(ctx, m, ref)
		if err != nil {
			return nil, err
		}
		path, err := files.Save(p.Dir, ref, content)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
