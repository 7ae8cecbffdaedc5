package account

import (
	"context"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/action"
)

// Phrase warns before it shows the words, and asks for the passphrase if there is one.
func (m *Model) Phrase(action.Target) action.Step {
	const title = "Recovery phrase"
	passphrase, fields := m.env.PassphraseFields("Passphrase")
	show := func(phrase string) action.Step {
		confirm := func() action.Step { return action.Do("Keep the paper somewhere safe.", m.env.Client.ConfirmPhrase) }
		advice := action.Dim("Write them on paper, in this order.")
		advice.Spoken = advice.Text + " Then clear this terminal's history."
		return action.Steps{action.Close{}, &action.Page{
			Title: title, Phrase: strings.Fields(phrase), Body: []action.Para{{}, advice},
			Choices: []action.Choice{{Key: "y", Label: "I have written them down", Do: confirm}},
		}}
	}
	return &action.Page{
		Title: title, Fields: fields,
		Body: action.Text(
			"These 24 words are the only way back into your account if this computer is lost.",
			"Anyone who sees them can take the account, so check that nobody is watching, listening or recording.",
		),
		Choices: action.Enter("show the words", func() action.Step {
			typed := passphrase.Take()
			return action.Fetch("Unlocking…", func(ctx context.Context) (string, error) { return m.env.Client.Phrase(ctx, typed) }, show)
		}),
	}
}

// Passphrase sets, changes or removes the profile's passphrase.
func (m *Model) Passphrase(action.Target) action.Step {
	old, fields := m.env.PassphraseFields("Present passphrase")
	next := &action.Field{Label: "New passphrase", Placeholder: "Leave empty for none", Kind: action.Secret, Optional: true}
	again := &action.Field{Label: "The new one again", Kind: action.Secret, Optional: true}
	p := &action.Page{Title: "Passphrase", Fields: append(fields, next, again), Body: action.Text("It is asked for at each start, and cannot be reset."), Escape: "cancel"}
	p.Choices = action.Enter("save", func() action.Step {
		if next.Text != again.Text {
			again.Text = ""
			return action.Refuse("the two differ", "")
		}
		from, to := old.Take(), next.Text
		p.Focus = p.Fields[0]
		change := func(ctx context.Context) error {
			err := m.env.Client.ChangePassphrase(ctx, from, to)
			if err == nil && m.env.Service != nil {
				m.env.Service.Share(ctx, to)
			}
			return err
		}
		const none = "The profile has no passphrase now."
		switch {
		case to != "":
			return action.Do("The passphrase is set.", change)
		case from == "":
			return action.Do(none, change)
		}
		return action.Steps{action.Close{}, action.Confirm("Remove the passphrase?", "Godwit will open this profile without asking.", "remove it", none, change)}
	})
	return p
}

// PhraseField returns a field for the recovery phrase.
func PhraseField() *action.Field {
	return &action.Field{Label: "Recovery phrase", Placeholder: "The 24 words, in order", Kind: action.Phrase}
}
