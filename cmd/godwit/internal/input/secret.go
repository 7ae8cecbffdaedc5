package input

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godwit-im/godwit/client"
)

const (
	maxSecretFile = 4 << 10
	promptTries   = 3
)

// Secret is a passphrase or password, which comes from a file or else from a prompt.
type Secret struct {
	// Name is what it is called, as in "the wallet's password", and Flag the flag that sets File.
	Name, Flag string
	File       string

	// line caches File, which may be a pipe that can be read only once.
	line string
}

// Try runs use, and runs it again while it fails with [client.CodeWrongPassphrase] and there is
// something else to try. The secret is read only if use asks for it, and once for each run.
func (s *Secret) Try(ctx context.Context, use func(ask func() (string, error)) error) error {
	for try := 0; ; try++ {
		var answer string
		more := false
		err := use(func() (_ string, err error) {
			if answer == "" {
				answer, more, err = s.candidate(ctx, try)
			}
			return answer, err
		})
		if !more || client.ErrorCode(err) != client.CodeWrongPassphrase {
			return err
		}
	}
}

func (s *Secret) candidate(ctx context.Context, try int) (secret string, more bool, err error) {
	if s.File == "" {
		prompt := "Enter " + s.Name + ": "
		if try > 0 {
			prompt = "That is not it. " + prompt
		}
		secret, err = s.prompt(ctx, prompt)
		return secret, try+1 < promptTries, err
	}
	if err := s.load(ctx); err != nil {
		return "", false, err
	}
	// Spaces around it are usually an accident of the editor or the shell, but may have been meant.
	spellings := slices.Compact([]string{strings.TrimSpace(s.line), s.line})
	return spellings[try], try+1 < len(spellings), nil
}

// New returns a secret that is being chosen: the file's, or else one that is typed twice.
func (s *Secret) New(ctx context.Context) (string, error) {
	if s.File != "" {
		err := s.load(ctx)
		return strings.TrimSpace(s.line), err
	}
	first, err := s.prompt(ctx, "Choose "+s.Name+": ")
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(first) == "" {
		return "", &client.Error{Code: client.CodeBadInput, Message: s.Name + " is empty", Hint: "run the command again, and type one"}
	}
	second, err := s.prompt(ctx, "Type it again: ")
	if err == nil && first != second {
		err = &client.Error{Code: client.CodeBadInput, Message: "the two entries differ", Hint: "run the command again"}
	}
	return first, err
}

func (s *Secret) prompt(ctx context.Context, prompt string) (string, error) {
	tty, ok := Terminal()
	if !ok {
		return "", &client.Error{
			Code:    client.CodePassphraseNeeded,
			Message: fmt.Sprintf("%s is needed, but there is no terminal to ask on and no %s", s.Name, s.Flag),
			Hint:    fmt.Sprintf("put it in a file, and add %s FILE", s.Flag),
		}
	}
	return readHidden(ctx, tty, prompt)
}

func (s *Secret) load(ctx context.Context) error {
	if s.line != "" {
		return nil
	}
	text, err := File(ctx, s.File, maxSecretFile)
	if err != nil {
		return err
	}
	lines := strings.FieldsFunc(text, isLineBreak)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	var problem string
	switch {
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		problem = "is not UTF-8, or UTF-16 with a byte order mark"
	case len(lines) == 0:
		problem = "is empty"
	case len(lines) > 1:
		problem = fmt.Sprintf("has %d lines", len(lines))
	default:
		s.line = lines[0]
		return nil
	}
	return &client.Error{
		Code:    client.CodeBadInput,
		Message: fmt.Sprintf("the file %q %s", s.File, problem),
		Hint:    fmt.Sprintf("%s takes a text file with %s on one line, and nothing else", s.Flag, s.Name),
	}
}
