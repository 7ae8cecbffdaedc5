package client

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/godwit-im/godwit/client/internal/files"
	"github.com/godwit-im/godwit/client/internal/history"
	"github.com/godwit-im/godwit/internal/control"
	"github.com/godwit-im/godwit/protocol"
	"github.com/godwit-im/godwit/storage/profile"
)

// The limits of attachments. A relay may allow less.
const (
	MaxFileSize = files.MaxSize
	MaxFiles    = files.MaxCount // in one message
)

// File is an attachment of a [Message]. A change to it is a [MessageChanged].
type File struct {
	// Name is the sender's, made safe to show and to use as a file name.
	Name string
	// Type is the media type that the sender claims, such as "image/png".
	Type string
	Size int64
	// Hash is the SHA-256 of the content, by which a Markdown text can refer to it.
	Hash [32]byte
	// Here is set if it is on this device, so that reading or saving it needs no network.
	Here bool
	// Done counts the bytes of an upload or download that is under way. It is 0 otherwise.
	Done int64
}

// Attachment is a file to send.
type Attachment struct {
	Path string
	// Original sends the file as it is. Without it, a JPEG, PNG, WebP or GIF loses its position, dates
	// and other metadata, and a video, a damaged picture or one in a format such as HEIC is [CodeCannotClean].
	Original bool
}

// Check returns the error that sending the file would give now, so that its sender can be asked first.
func (a Attachment) Check() error { return public(files.Source(a).Check()) }

// SendFiles is [Client.SendAttachments] for files of which none is an [Attachment.Original].
func (c *Client) SendFiles(ctx context.Context, chat string, message Outgoing, paths ...string) (Message, error) {
	var attachments []Attachment
	for _, path := range paths {
		attachments = append(attachments, Attachment{Path: path})
	}
	return c.SendAttachments(ctx, chat, message, attachments...)
}

// SendAttachments is [Client.Send] for a message with files; its text may be empty. The files are copied,
// encrypted, before it returns, and uploaded while the message is [Queued]: so [Client.Cancel] stops
// an upload, and [Client.Retry] needs no original. A [Outgoing.Key] covers their names and what is sent of them.
func (c *Client) SendAttachments(ctx context.Context, chat string, message Outgoing, attachments ...Attachment) (Message, error) {
	if err := checkOutgoing(message); err != nil && (len(attachments) == 0 || ErrorCode(err) != CodeEmptyMessage) {
		return Message{}, err
	}
	if err := protocol.First(checkText("the key", message.Key), public(files.CheckCount(len(attachments)))); err != nil {
		return Message{}, err
	}
	params := sendFilesParams{Send: sendParams{history.NewID(), chat, message, c.options.Screen}}
	var opened []files.Opened // here, as the profile's owner may not see the same files
	for _, a := range attachments {
		file, err := files.Source(a).Open()
		if err != nil {
			return Message{}, public(err)
		}
		defer file.Close()
		opened, params.Files = append(opened, file), append(params.Files, fileParams{[]byte(a.Path), file.Size()})
		params.Size += file.Size()
	}
	params.Open = func() io.Reader {
		contents := make([]io.Reader, len(opened))
		for i, file := range opened {
			contents[i] = file.Reader()
		}
		return io.MultiReader(contents...)
	}
	return call(ctx, c, sendFilesOp, params)
}

var sendFilesOp = define("files.attach", func(o *owner, _ context.Context, p sendFilesParams) (sent Message, err error) {
	if protocol.Blank(cleanText(p.Send.Message.Text)) {
		p.Send.Message.Text = ""
	}
	var sources []files.Sending
	contents := p.Open()
	for _, file := range p.Files {
		sources = append(sources, files.Sending{Path: string(file.Path), Size: file.Size, Content: contents})
	}
	err = o.Files.Attach(sources, func(tx *profile.Tx, attachments []protocol.ContentReference) (_ string, err error) {
		sent, err = o.compose(tx, p.Send, attachments)
		return sent.ID, err
	})
	for i := range sent.Files {
		sent.Files[i].Here = true
	}
	return sent, err
})

type sendFilesParams struct {
	Send         sendParams
	Files        []fileParams
	control.Body // their contents, one after another
}

// fileParams has the path as bytes, as it need not be UTF-8.
type fileParams struct {
	Path []byte
	Size int64
}

// ReadFile returns the content of one of a message's [Message.Files], checked against the hash that
// its sender signed. It downloads what is not [File.Here], which tells that server the user's
// address. Ending ctx stops a download, and the next call resumes it. A file that has expired is asked
// of its sender; if no answer comes in 15 seconds, that is [CodeNotFound], and it is fetched when one does.
// To keep a large file out of memory, use [Client.SaveFiles].
func (c *Client) ReadFile(ctx context.Context, messageID string, index int) ([]byte, error) {
	attachment := files.Attachment{Message: messageID, Index: index}
	file, err := call(ctx, c, openFileOp, attachment)
	if err != nil {
		return nil, err
	}
	content := make([]byte, file.Size)
	if _, err := io.ReadFull(file.Reader(c.partsOf(ctx, attachment)), content); err != nil {
		return nil, err
	}
	return content, nil
}

var openFileOp = define("files.open", func(o *owner, ctx context.Context, a files.Attachment) (files.Checked, error) {
	return o.Files.Downloads.Open(ctx, a)
})

// partsOf reads an opened file by a call for each part, so that neither process holds all of it.
func (c *Client) partsOf(ctx context.Context, a files.Attachment) func(offset int64) ([]byte, error) {
	return func(offset int64) ([]byte, error) {
		part, err := call(ctx, c, filePartOp, filePartParams{a, offset})
		if err != nil {
			return nil, err
		}
		return part.Bytes()
	}
}

var filePartOp = define("files.part", func(o *owner, ctx context.Context, p filePartParams) (filePart, error) {
	part, err := o.Files.Downloads.Part(ctx, p.File, p.Offset)
	return filePart{p.Offset, control.BodyOf(part)}, err
})

type filePartParams struct {
	File   files.Attachment
	Offset int64
}

type filePart struct {
	Offset int64
	control.Body
}

// SaveFiles reads all of a message's files as [Client.ReadFile] does, writes them into a folder, and
// returns their paths. An empty dir means ~/Downloads. The folder is made if it is missing. Nothing
// is overwritten, and nothing is written outside the folder.
func (c *Client) SaveFiles(ctx context.Context, messageID, dir string) ([]string, error) {
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, &Error{Code: CodeBadInput, Message: "there is no home folder, and so no download folder", Hint: "name a folder"}
		}
		dir = filepath.Join(home, "Downloads")
	}
	dir, err := filepath.Abs(dir)
	if err := protocol.First(public(err), checkText("the folder's path", dir)); err != nil {
		return nil, err
	}
	var paths []string
	for count := 1; len(paths) < count; {
		attachment := files.Attachment{Message: messageID, Index: len(paths)}
		file, err := call(ctx, c, openFileOp, attachment)
		if err != nil {
			return nil, err
		}
		path, err := file.Save(dir, c.partsOf(ctx, attachment))
		if err != nil {
			return nil, cmp.Or(ctx.Err(), public(err))
		}
		paths, count = append(paths, path), file.Count
	}
	return paths, nil
}

func (pr presenter) filesOf(tx *profile.Tx, m history.Message) []File {
	var list []File
	for _, ref := range m.Attachments {
		file := File{Name: files.Name(ref), Size: ref.Size, Hash: ref.Hash}
		file.Type, _ = ref.Media()
		file.Here, file.Done = pr.Files.Status(tx, ref)
		list = append(list, file)
	}
	return list
}
