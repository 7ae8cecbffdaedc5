package output

import (
	"context"
	"errors"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/syserr"
)

// The exit codes.
const (
	ExitDone        = 0
	ExitFailed      = 1
	ExitBadInput    = 2 // nothing has changed
	ExitUnfinished  = 3 // stored, and it will go on
	ExitRefused     = 4
	ExitKeyConflict = 5
)

// The error codes that commands add to those of package client.
const (
	CodeUsage        = "usage"
	CodeNoTerminal   = "no_terminal"
	CodeTimeout      = "timeout"
	CodeInterrupted  = "interrupted"
	CodePartlySent   = "partly_sent"
	CodeCheckFailed  = "check_failed"
	CodeNotApproved  = "not_approved"
	CodeBadSettings  = "bad_settings"
	CodeRelayRunning = "relay_running"
	CodeRelayStore   = "relay_store"
)

// kinds gives each code its exit code, and a hint for errors that bring none. A command is added
// to the engine's own hint too, because that cannot name one.
var kinds = map[string]struct {
	exit          int
	hint, command string
}{
	CodeUsage:                   {exit: ExitBadInput, command: "see `godwit help`"},
	CodeBadSettings:             {exit: ExitBadInput, hint: "correct that line; Godwit does not connect while it cannot tell which proxy you want"},
	CodeNoTerminal:              {exit: ExitBadInput, command: "`godwit help` lists the commands for scripts"},
	client.CodeBadInput:         {exit: ExitBadInput, hint: "correct it, and run the command again"},
	client.CodeBadLink:          {exit: ExitBadInput, hint: "copy the whole link again, or ask for a new one"},
	client.CodeExpiredLink:      {exit: ExitBadInput, hint: "ask for a new link"},
	client.CodeBadPhrase:        {exit: ExitBadInput, hint: "give the 24 words, in order, on standard input"},
	client.CodeEmptyMessage:     {exit: ExitBadInput, hint: "give the text as an argument, or on standard input"},
	client.CodeTooLong:          {exit: ExitBadInput, hint: "shorten it"},
	client.CodeCannotClean:      {exit: ExitBadInput, command: "add `--original` to send it as it is"},
	client.CodeNotFound:         {exit: ExitBadInput, command: "`godwit chats`, `godwit contact requests` and `godwit outbox` list what there is"},
	client.CodeAmbiguous:        {exit: ExitBadInput, hint: "use the ID", command: "`godwit contact alias ID NAME` gives a person a name of their own"},
	client.CodeNotAllowed:       {exit: ExitBadInput, hint: "nothing was changed"},
	client.CodeNoAccount:        {exit: ExitBadInput, command: "run `godwit`, or `godwit init --name NAME`"},
	client.CodeAccountExists:    {exit: ExitBadInput, command: "`--profile NAME` keeps another account beside it"},
	client.CodePassphraseNeeded: {exit: ExitBadInput, command: "add `--passphrase-file FILE`"},
	client.CodePhraseNeeded:     {exit: ExitBadInput, command: "give the 24 words on standard input"},
	client.CodeWrongPassphrase:  {exit: ExitBadInput, command: "if it is lost, `godwit recover --profile NEW` takes the account back from its phrase"},
	client.CodeUnfinished:       {exit: ExitUnfinished, hint: "it is stored; do not repeat it", command: "`godwit sync` or `godwit run` carries on"},
	client.CodeRefused:          {exit: ExitRefused, hint: "trying again will not help until the other side changes something"},
	client.CodeKeyConflict:      {exit: ExitKeyConflict, command: "give each message its own `--key`"},
	client.CodeProfileLocked:    {exit: ExitFailed, hint: "quit the other process", command: "`--profile NAME` opens another profile"},
	client.CodeProfileDamaged:   {exit: ExitFailed, command: "try `godwit doctor --repair`; `godwit recover --profile NEW` takes the account back from its phrase"},
	client.CodeJournalLost:      {exit: ExitFailed, command: "`godwit doctor --repair` goes on without it"},
	client.CodeProfileNewer:     {exit: ExitFailed, hint: "upgrade Godwit"},
	client.CodeDiskFull:         {exit: ExitFailed, hint: "free some space, and run the command again"},
	client.CodeWrongClock:       {exit: ExitFailed, hint: "set this computer's clock"},
	client.CodeUnreachable:      {exit: ExitFailed, hint: "check the connection, and that the relay is running"},
	client.CodeBadRelay:         {exit: ExitFailed, hint: "ask the relay's operator for its current link"},
	CodeTimeout:                 {exit: ExitFailed, command: "check the connection, or allow more time with `--timeout`"},
	CodeInterrupted:             {exit: ExitFailed, command: "`godwit outbox` shows what was stored"},
	CodeNotApproved:             {exit: ExitFailed, command: "`godwit device link` makes a new link"},
	CodePartlySent:              {exit: ExitFailed, hint: "send only the rest again"},
	CodeCheckFailed:             {exit: ExitFailed, hint: "follow the hint under each"},
	CodeRelayRunning:            {exit: ExitFailed},
	CodeRelayStore:              {exit: ExitFailed},
	client.CodeFailed:           {exit: ExitFailed},
}

// Problem is an error as it is printed.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitzero"`
}

// Explain returns nil for no error.
func Explain(err error) *Problem {
	p := &Problem{Code: client.CodeFailed}
	switch known, ok := errors.AsType[*client.Error](err); {
	case err == nil:
		return nil
	case ok:
		p.Code, p.Message, p.Hint = known.Code, err.Error(), known.Hint
	case errors.Is(err, context.DeadlineExceeded):
		p.Code, p.Message = CodeTimeout, "there was no answer in time"
	case errors.Is(err, context.Canceled):
		p.Code, p.Message = CodeInterrupted, "interrupted"
	case syserr.DiskFull(err):
		p.Code, p.Message = client.CodeDiskFull, err.Error()
	default:
		p.Message = err.Error()
	}
	kind := kinds[p.Code]
	if p.Hint == "" {
		p.Hint = kind.hint
	}
	if namesOne := strings.Contains(p.Hint, "`"); !namesOne && kind.command != "" {
		p.Hint = joinHints(p.Hint, kind.command)
	}
	return p
}

// WithHint adds to the hint of an error that has this code, in place of the code's usual command.
func WithHint(err error, code, hint string) error {
	known, ok := errors.AsType[*client.Error](err)
	if !ok || known.Code != code {
		return err
	}
	return &client.Error{Code: code, Message: err.Error(), Hint: joinHints(known.Hint, hint)}
}

func joinHints(first, second string) string { return strings.TrimPrefix(first+"; "+second, "; ") }

// Reported marks an error that a JSON record has carried already, so that it gets no second line.
func Reported(err error) error {
	if err == nil {
		return nil
	}
	return reported{err}
}

type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// Failure is the JSON record of an error.
type Failure struct {
	Profile string   `json:"profile,omitzero"`
	Error   *Problem `json:"error"`
}

// Exit prints a command's error, if it has one, and returns the exit code. A result that could not
// be written is an error too, unless its reader has merely gone away.
func (p *Printer) Exit(err error) int {
	p.mu.Lock()
	p.endProgress()
	p.mu.Unlock()
	if err == nil {
		err = p.Failed()
		if err == nil || closedPipe(err) {
			return ExitDone
		}
	}
	problem := Explain(err)
	if _, done := errors.AsType[reported](err); p.JSON && !done {
		p.record(Failure{Error: problem})
	}
	if !p.JSON || p.Failed() != nil {
		p.Complain(problem)
	}
	if kind, ok := kinds[problem.Code]; ok {
		return kind.exit
	}
	return ExitFailed
}

// Complain prints a problem in plain text.
func (p *Printer) Complain(problem *Problem) {
	p.Advise("godwit: %s", problem.Message)
	if problem.Hint != "" {
		p.Advise("hint: %s", problem.Hint)
	}
}
