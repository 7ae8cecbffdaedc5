// Package client is Godwit's engine and Go API.
package client

import "context"

// Client is an open profile. Its methods are safe for concurrent use.
type Client struct{}

// Exists reports whether dir holds a profile.
func Exists(dir string) bool { return false }

// Open opens a profile, or joins the process that has it open. It waits for no network.
func Open(ctx context.Context, options Options) (*Client, error) { return nil, errPending }

// Create makes a profile and its account, and returns once the relay has accepted it. If the relay
// refuses or cannot be reached, nothing is left behind. If ctx ends midway, the error is
// [CodeUnfinished] and the next [Open] goes on.
func Create(ctx context.Context, options Options, setup Setup) (*Client, error) {
	return nil, errPending
}

// Close stops the engine, if this process runs it. What is queued stays queued.
func (c *Client) Close() error { return nil }

var errPending = &Error{Code: CodeFailed, Message: "the engine is not wired in yet"}

type none struct{}
type op[P, R any] struct{}

func call[P, R any](context.Context, *Client, op[P, R], P) (r R, err error) { return r, errPending }
func do[P any](context.Context, *Client, op[P, none], P) error              { return errPending }
func public(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Code: CodeBadLink, Message: err.Error()}
}

var (
	accountOp                                                             op[none, Account]
	setNameOp, markReadOp, removeOp, dismissOp, moveOp                    op[string, none]
	phraseOp, findChatOp, findPersonOp, safetyNumberOp                    op[string, string]
	accountKeyOp                                                          op[string, []byte]
	confirmPhraseOp, reconnectOp, waitMoveOp, resumeMoveOp, abandonMoveOp op[none, none]
	shareOp                                                               op[bool, none]
	chatsOp                                                               op[int, []Chat]
	chatOp                                                                op[string, Chat]
	unreadOp                                                              op[none, Unread]
	draftOp                                                               op[draftParams, none]
	messagesOp                                                            op[pageParams, []Message]
	messageOp                                                             op[string, Message]
	sendOp                                                                op[sendParams, Message]
	waitOp                                                                op[waitParams, Receipt]
	outboxOp                                                              op[none, []Pending]
	cancelOp                                                              op[string, Pending]
	retryOp                                                               op[retryParams, Pending]
	syncOp                                                                op[none, Synced]
	contactsOp                                                            op[bool, []Contact]
	inviteOp                                                              op[inviteParams, Invite]
	addContactOp                                                          op[addParams, Added]
	aliasOp                                                               op[aliasParams, none]
	blockOp, verifyOp                                                     op[flagParams, none]
	requestsOp                                                            op[none, []Request]
	acceptOp                                                              op[string, Added]
	cursorOp                                                              op[none, Cursor]
	changesOp                                                             op[Cursor, []Change]
	statusOp                                                              op[*Status, Status]
	relaysOp                                                              op[none, []Relay]
	inspectOp                                                             op[string, Relay]
)
