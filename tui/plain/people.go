package plain

import (
	"context"
	"io"
	"slices"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (s *session) invite(ctx context.Context, file string) error {
	invite, err := within(ctx, func(ctx context.Context) (client.Invite, error) { return s.client.Invite(ctx, client.InviteOptions{}) })
	if err != nil {
		return err
	}
	s.cautionOf(invite.Reach)
	if file == "" {
		s.say("Give the link on the next line to one person. It works until %s.", s.moment(invite.ExpiresAt))
		s.say("%s", invite.Link)
		return nil
	}
	path, err := files.Create(s.environ, file, func(w io.Writer) error {
		_, err := io.WriteString(w, invite.Link+"\n")
		return err
	})
	if err == nil {
		s.say("The invite works until %s, and is in %s", s.moment(invite.ExpiresAt), path)
	}
	return err
}

// useLink does what a link of any kind is for.
func (s *session) useLink(ctx context.Context, arg string) error {
	link, err := s.needed(arg, "Paste the link.")
	if err != nil {
		return err
	}
	var chat string
	kind, _ := client.LinkKind(link) // what is none is refused below, unless it is an account's ID
	if kind == "relay" {
		return s.move(ctx, link)
	}
	wait := patience
	if client.LinkReach(link) == client.OverTor && client.TorInstalled() == nil {
		s.say("%s", words.NeedsTor)
		wait = torPatience
	}
	timed, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err = func(ctx context.Context) error {
		switch kind {
		case "group":
			group, err := s.client.JoinGroup(ctx, link)
			chat = group.ID
			return err
		case "channel":
			channel, err := s.client.FollowChannel(ctx, link)
			chat = channel.ID
			return err
		}
		added, err := s.client.AddContact(ctx, link, "")
		chat = added.Account
		return err
	}(timed)
	if err != nil {
		return err
	}
	return s.open(ctx, chat)
}

// requestNumber returns the number by which commands name a request. It never changes, so one that
// arrives cannot take the place of one that the user is answering.
func (s *session) requestNumber(r client.Request) int {
	i := slices.IndexFunc(s.requests, func(told client.Request) bool { return told.ID == r.ID })
	if i < 0 {
		i, s.requests = len(s.requests), append(s.requests, r)
	}
	return i + 1
}

func (s *session) listRequests(ctx context.Context, _ string) error {
	list, err := s.client.Requests(ctx)
	for _, r := range list {
		s.say("Request %d: %s", s.requestNumber(r), requestWords(r))
	}
	if err == nil {
		s.say("%s. Answer with /accept, /dismiss or /block.", words.Count(len(list), "open request"))
	}
	return err
}

// chooseRequest finds a request by its number or its person's name, or else the only incoming one.
// ok is false if none matches.
func (s *session) chooseRequest(ctx context.Context, arg string) (_ client.Request, ok bool, _ error) {
	list, err := s.client.Requests(ctx)
	number, _ := leadingNumber(arg)
	list = slices.DeleteFunc(list, func(r client.Request) bool {
		switch {
		case arg == "":
			return !r.Incoming || !s.announced[r.ID]
		case number > 0:
			return number > len(s.requests) || s.requests[number-1].ID != r.ID
		}
		return words.Fold(arg) != words.Fold(r.Name) && arg != r.Account
	})
	if len(list) > 1 {
		err = refusal("several requests match", "give a number from /requests")
	}
	if err != nil || len(list) == 0 {
		return client.Request{}, false, err
	}
	return list[0], true, nil
}

var errNoRequest = refusal("there is no such request", "/requests lists them")

func (s *session) accept(ctx context.Context, arg string) error {
	r, ok, err := s.chooseRequest(ctx, arg)
	switch {
	case err != nil:
		return err
	case !ok && arg == "" && s.chat.Kind == client.Direct && s.chat.Note != "": // they may want to reconnect
		r = client.Request{ID: s.chat.ID, Kind: client.ContactRequest, Account: s.chat.ID, Name: s.chat.Name}
	case !ok:
		return errNoRequest
	}
	if _, err := within(ctx, func(ctx context.Context) (client.Added, error) { return s.client.Accept(ctx, r.ID) }); err != nil {
		return err
	}
	switch s.say("Accepted: %s.", r.Name); r.Kind {
	case client.ContactRequest:
		return s.open(ctx, r.Account)
	case client.GroupInvitation:
		return s.open(ctx, r.Group)
	}
	return nil
}

func (s *session) dismiss(ctx context.Context, arg string) error {
	r, ok, err := s.chooseRequest(ctx, arg)
	if err == nil && !ok {
		err = errNoRequest
	}
	if err != nil {
		return err
	}
	return s.do(ctx, "Dismissed: "+r.Name+".", func(ctx context.Context) error { return s.client.Dismiss(ctx, r.ID) })
}

func (s *session) block(ctx context.Context, arg string) error {
	block := func(s *session, ctx context.Context, account, name string) error {
		if err := s.confirm("Block %s? They are not told.", name); err != nil {
			return err
		}
		return s.do(ctx, "Blocked. /unblock undoes it.", func(ctx context.Context) error { return s.client.Block(ctx, account) })
	}
	switch r, ok, err := s.chooseRequest(ctx, arg); {
	case err != nil:
		return err
	case ok:
		return block(s, ctx, r.Account, tagged(r.Name, client.ShortID(r.Account)))
	}
	return onPerson(block)(s, ctx, arg)
}

var errNoPerson = refusal("this chat is not with a person", "give a name, or open their chat first")

// onPerson takes the person who is named, or else the one whose chat is open.
func onPerson(run func(s *session, ctx context.Context, account, name string) error) handler {
	return func(s *session, ctx context.Context, arg string) error {
		if arg == "" && (s.chat.Kind != client.Direct || s.chat.Self) {
			return errNoPerson
		} else if arg == "" {
			return run(s, ctx, s.chat.ID, tagged(s.chat.Name, s.chat.Tag))
		}
		account, err := s.client.FindPerson(ctx, arg)
		if err != nil {
			return err
		}
		return run(s, ctx, account, arg)
	}
}

func (s *session) unblock(ctx context.Context, account, name string) error {
	return s.do(ctx, "Unblocked: "+name+".", func(ctx context.Context) error { return s.client.Unblock(ctx, account) })
}

func (s *session) removeContact(ctx context.Context, account, name string) error {
	if err := s.confirm("Remove %s from your contacts? The history stays.", name); err != nil {
		return err
	}
	return s.do(ctx, "Removed.", func(ctx context.Context) error { return s.client.RemoveContact(ctx, account) })
}

func (s *session) verify(ctx context.Context, account, name string) error {
	number, err := s.client.SafetyNumber(ctx, account)
	if err != nil {
		return err
	}
	s.say("Compare this number with the one that %s has, in person or on a call:", name)
	s.say("%s", number)
	same, err := s.agrees("Is it the same?")
	if err != nil {
		return err
	}
	done := map[bool]string{true: "Verified.", false: "Not verified."}[same]
	return s.do(ctx, done, func(ctx context.Context) error { return s.client.SetVerified(ctx, account, same) })
}

func (s *session) alias(ctx context.Context, alias string) error {
	if s.chat.Kind != client.Direct || s.chat.Self {
		return refusal("this chat is not with a person", "open their chat first")
	}
	err := s.client.SetAlias(ctx, s.chat.ID, alias)
	if err == nil {
		err = s.enter(ctx, s.chat.ID)
	}
	return err
}

func (s *session) listContacts(ctx context.Context, _ string) error {
	contacts, err := s.client.Contacts(ctx)
	if err != nil {
		return err
	}
	blocked, err := s.client.Blocked(ctx)
	for _, c := range append(contacts, blocked...) {
		s.say("Contact: %s%s.", tagged(c.Name, c.Tag), when{{c.Verified, "verified"}, {c.Blocked, "blocked"}}.words())
	}
	if err == nil {
		s.say("%s, and %d blocked.", words.Count(len(contacts), "contact"), len(blocked))
	}
	return err
}
