package plain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/files"
	"github.com/godwit-im/godwit/tui/internal/words"
)

func (s *session) settings(ctx context.Context, arg string) error {
	setting, value := firstWord(strings.ToLower(arg))
	set := map[string]func(context.Context, bool) error{"receipts": s.client.SetReadReceipts, "lan": s.client.ShareOnLAN}[setting]
	switch {
	case set != nil && (value == "on" || value == "off"):
		return s.do(ctx, "Changed.", func(ctx context.Context) error { return set(ctx, value == "on") })
	case arg != "":
		return refusal("that is not a setting", "give receipts or lan, and on or off")
	}
	account, err := s.client.Account(ctx)
	if err != nil {
		return err
	}
	receipts, err := s.client.ReadReceipts(ctx)
	if err != nil {
		return err
	}
	status, err := s.client.Status(ctx)
	if err != nil {
		return err
	}
	s.say("You are %s, and your account is %s", account.Name, account.ID)
	s.say("Your relay is %s%s, reachable from %s.", cmp.Or(account.Home.Name, account.Home.Endpoint),
		when{{account.Home.Embedded, "your own"}}.words(), words.Reach(account.Home.Reach))
	s.say("This profile is guarded by %s.", map[client.Protection]string{
		client.ByPassphrase: "a passphrase", client.ByKeyring: "the system's keyring", client.ByFileMode: "file permissions alone",
	}[account.Protection])
	if status.Reencryption != nil {
		s.say("%s.", status.Reencryption.String())
	}
	s.say("Read receipts are %s.", map[bool]string{true: "on", false: "off"}[receipts])
	return nil
}

func (s *session) rename(ctx context.Context, arg string) error {
	name, err := s.needed(arg, "What is your new name?")
	if err != nil {
		return err
	}
	return s.do(ctx, "You are now "+name+".", func(ctx context.Context) error { return s.client.SetName(ctx, name) })
}

// passphrase asks for the profile's, if it has one.
func (s *session) passphrase(ctx context.Context) (string, error) {
	account, err := s.client.Account(ctx)
	if err != nil || account.Protection != client.ByPassphrase {
		return "", err
	}
	return s.askSecret("Type your passphrase.")
}

func (s *session) phrase(ctx context.Context, _ string) error {
	passphrase, err := s.passphrase(ctx)
	if err != nil {
		return err
	}
	if err := s.confirm("Whoever sees or hears the phrase can take your account. Show it now?"); err != nil {
		return err
	}
	phrase, err := s.client.Phrase(ctx, passphrase)
	if err != nil {
		return err
	}
	first := 1
	for line := range slices.Chunk(strings.Fields(phrase), 6) {
		s.say("Words %d to %d: %s", first, first+len(line)-1, strings.Join(line, " "))
		first += len(line)
	}
	if err := s.confirm("Have you written it down?"); err != nil {
		return err
	}
	return s.do(ctx, "Keep it safe, and clear this terminal's history.", s.client.ConfirmPhrase)
}

func (s *session) changePassphrase(ctx context.Context, _ string) error {
	old, err := s.passphrase(ctx)
	if err != nil {
		return err
	}
	next, err := s.askNewPassphrase()
	if err == nil && old != "" && next == "" {
		err = s.confirm("Remove the passphrase?")
	}
	if err != nil {
		return err
	}
	done := map[bool]string{true: "This profile has no passphrase.", false: "The passphrase is set."}[next == ""]
	return s.do(ctx, done, func(ctx context.Context) error { return s.client.ChangePassphrase(ctx, old, next) })
}

func (s *session) backup(ctx context.Context, arg string) error {
	summary, err := s.withBackup(ctx, arg, s.client.Backup)
	if err == nil {
		s.say("Backed up, with %s. Only your recovery phrase opens the file.", words.Count(summary.Messages, "message"))
	}
	return err
}

func (s *session) restore(ctx context.Context, arg string) error {
	summary, err := s.withBackup(ctx, arg, s.client.Restore)
	if err == nil {
		s.say("Restored. New here: %d of %s.", summary.Added, words.Count(summary.Messages, "message"))
	}
	return err
}

func (s *session) withBackup(ctx context.Context, arg string, run func(context.Context, string, client.BackupOptions) (client.BackupSummary, error)) (summary client.BackupSummary, err error) {
	options := client.BackupOptions{Progress: s.progress()}
	path, err := s.needed(arg, "Which file?")
	if err == nil {
		path, err = files.Path(s.environ, path)
	}
	if err == nil {
		options.Passphrase, err = s.passphrase(ctx)
	}
	if err == nil {
		summary, err = run(ctx, path, options)
	}
	if client.ErrorCode(err) == client.CodePhraseNeeded {
		if options.Phrase, err = s.askPhrase(); err == nil {
			return run(ctx, path, options)
		}
	}
	return summary, err
}
