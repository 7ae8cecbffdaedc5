package people

import (
	"cmp"
	"context"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/internal/inert"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/cells"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// SetRequests takes the open requests.
func (m *Model) SetRequests(requests []client.Request) {
	m.Requests, m.Incoming = requests, 0
	for _, r := range requests {
		if r.Incoming {
			m.Incoming++
		}
	}
}

func requestName(r client.Request) string { return cmp.Or(r.Name, client.ShortID(r.Account)) }

// RequestLine says who asks for what.
func RequestLine(r client.Request) string {
	return cells.Clip(inert.Line(requestName(r)), 24) + " " + Purpose(r, "# "+cells.Clip(inert.Line(r.GroupName), 24))
}

// Purpose says what an incoming request asks for. group is how to name its group.
func Purpose(r client.Request, group string) string {
	switch r.Kind {
	case client.GroupInvitation:
		return "invites you to " + group
	case client.GroupApplication:
		return "asks to join " + group
	case client.GroupRecovery:
		return "asks for a new key to " + group
	case client.GroupMoveRequest:
		return "has taken over " + group + ", and asks you to follow"
	}
	if r.Group != "" {
		return "from " + group + " wants to be your contact"
	}
	return "wants to be your contact"
}

// AboutFollowing says where a group that was taken over has gone, and what following it means.
func AboutFollowing(r client.Request) string {
	return "It has moved " + inert.Line(r.Note) + ". Following makes them its owner, so accept only if the owner and the old host are gone. Your history stays either way."
}

// ListRequests shows what waits for an answer, the user's or another's.
func (m *Model) ListRequests(action.Target) action.Step {
	return action.List(&action.Page{
		Title: "Requests", Noun: "request", View: true,
		Empty: "Nobody is waiting. To get a link that others can ask with, type " + m.env.Shortcut("invite") + ".",
		Rows:  action.Rows(m.Requests, m.RequestRow), // at once, for a key that is already on its way
	}, m.env.Client.Requests, m.RequestRow)
}

// RequestRow shows a request with the answers that it can be given.
func (m *Model) RequestRow(r client.Request) action.Row {
	row := Row(r.Account, requestName(r))
	row.ID, row.Names = r.ID, append(row.Names, r.Account, r.Name)
	answer := func(key, label, done string, job action.Job) action.Choice {
		return action.Choice{Key: key, Label: label, Do: func() action.Step { return m.answer(done, job) }}
	}
	dismiss := func(label, done string) action.Choice {
		choice := answer("d", label, done, action.With(m.env.Client.Dismiss, r.ID))
		choice.Word = "dismiss"
		return choice
	}
	if !r.Incoming {
		state := words.StateOf(r.State)
		row.Heading, row.Right, row.Spoken, row.Tone = "Waiting for their answer", state.Mark, state.Word, state.Tone
		row.Label, row.Detail = cmp.Or(r.GroupName, row.Label), words.Why(r.Receipt)
		row.Choices = []action.Choice{dismiss("withdraw", "Withdrawn.")}
		if r.State == client.Failed {
			row.Choices = append(row.Choices, action.Choice{Key: "t", Label: "retry", Do: func() action.Step {
				return action.Do("Queued again.", action.WithoutResult(m.env.Client.Retry, r.Sent))
			}})
		}
		if r.Kind == client.ContactRequest && r.State != client.TargetAccepted && r.Reason != "" {
			row.Detail += " If their relay cannot be reached, send them your own invite."
			row.Choices = append(row.Choices, action.Choice{Key: "i", Label: "my invite", Word: "invite", Do: func() action.Step { return m.Invite(client.InviteOptions{}) }})
		}
		return row
	}

	row.Detail = words.Sentence(Purpose(r, m.env.ChatName(client.Chat{Kind: client.Group, Name: cells.Clip(inert.Line(r.GroupName), 24)})))
	if r.Kind == client.GroupMoveRequest {
		row.Detail += "\n" + AboutFollowing(r)
	} else if note := strings.TrimSpace(r.Note); note != "" {
		row.Detail += "\n“" + inert.Line(note) + "”"
	}
	accept := action.Choice{Key: "a", Label: "accept", Do: func() action.Step { return m.accept(r) }}
	switch r.Kind {
	case client.GroupApplication:
		row.Choices = []action.Choice{accept, dismiss("reject", "Rejected."), answer("b", "ban", "Banned.", func(ctx context.Context) error {
			return m.env.Client.ManageGroup(ctx, r.Group, client.GroupBan, r.Account)
		})}
	case client.GroupRecovery:
		row.Detail += "\nAccept only if they told you that they lost their key."
		row.Choices = []action.Choice{accept, dismiss("reject", "Rejected.")}
	case client.GroupMoveRequest:
		accept.Label, accept.Word = "follow", "accept"
		row.Choices = []action.Choice{accept, dismiss("stay behind", "Dismissed.")}
	default:
		row.Choices = []action.Choice{accept, dismiss("dismiss", "Dismissed."), answer("b", "block", m.blocked(), func(ctx context.Context) error {
			if r.Kind != client.ContactRequest {
				if err := m.env.Client.Dismiss(ctx, r.ID); err != nil {
					return err
				}
			}
			return m.env.Client.Block(ctx, r.Account)
		})}
	}
	return row
}

// answer deals with one request, and closes the list if that was the last.
func (m *Model) answer(done string, job action.Job) action.Step {
	if len(m.Requests) > 1 {
		return action.Do(done, job)
	}
	return action.After("Working…", job, action.Steps{action.Close{}, action.Done{Text: done}})
}

// accept says yes, and goes to the chat that this opens unless more requests wait.
func (m *Model) accept(r client.Request) action.Step {
	done, job := "Accepted "+requestName(r)+".", action.WithoutResult(m.env.Client.Accept, r.ID)
	if r.Kind == client.GroupMoveRequest {
		done = "Following. You are let in while an administrator is online."
	}
	if m.Incoming > 1 {
		return action.Do(done, job)
	}
	chat := r.Group
	if r.Kind == client.ContactRequest {
		chat = r.Account
	}
	return m.env.OpenChat("Accepting…", done, func(ctx context.Context) (string, error) { return chat, job(ctx) })
}

// Reconnect accepts a contact's wish to reconnect.
func (m *Model) Reconnect(chat string) action.Step {
	return action.Do("Reconnected.", action.WithoutResult(m.env.Client.Accept, chat))
}
