package pages

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/client"
	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/words"
)

// view takes the choice that was typed, or else reads the page out.
func (f *flow) view(ctx context.Context, p *action.Page) error {
	number := func(i int) int { return f.Number(ctx, f.command, cmp.Or(p.Rows[i].ID, p.Rows[i].Label)) }
	choice, rest, err := Resolve(p, f.typed, number)
	if err != nil {
		return err
	}
	if choice != nil {
		f.command, f.typed = f.command+" "+choice.Command(), rest
		return f.take(ctx, choice.Do())
	}
	if step := shorthand(p, f.typed); step != nil {
		return f.take(ctx, step)
	}
	if f.typed != "" && p.Title != "" {
		word, _ := words.First(f.typed)
		return action.Refuse(word+" is not something that can be done here", f.hint(p)).Err
	}
	f.sayHead(p)
	f.sayRows(p, number)
	if p.Wait != nil {
		f.Console.Say("An empty line here will %s.", cmp.Or(p.Escape, "stop waiting"))
		work := func(ctx context.Context) error { return p.Wait.Work(ctx, f.reporter()) }
		if err := f.Console.UntilTyped(ctx, work); err != nil {
			return err
		}
		p.Dismissed = nil // it has been answered
		return f.take(ctx, p.Wait.Then(nil))
	}
	f.sayParas(action.Para{Text: f.hint(p)})
	return nil
}

func shorthand(p *action.Page, typed string) action.Step {
	if p.Shorthand == nil {
		return nil
	}
	return p.Shorthand(typed)
}

func (f *flow) sayRows(p *action.Page, number func(row int) int) {
	for i, row := range p.Rows {
		if row.Heading != "" && (i == 0 || row.Heading != p.Rows[i-1].Heading) {
			f.Console.Say("%s:", row.Heading)
		}
		label := strings.TrimSuffix(row.Label+", "+cmp.Or(row.Spoken, row.Right), ", ")
		line := fmt.Sprintf("%s %d: %s. %s", words.Capital(p.Noun), number(i), label, strings.ReplaceAll(row.Detail, "\n", " "))
		f.Console.Say("%s", strings.TrimSpace(line))
	}
	switch {
	case len(p.Rows) == 0:
		f.sayParas(action.Para{Text: p.Empty})
	case p.Noun != "":
		f.Console.Say("%s in all.", words.Count(len(p.Rows), p.Noun))
	}
}

// isMenuEntry reports whether a row is nothing but a choice, so that its word alone picks it.
func isMenuEntry(row action.Row) bool {
	return row.ID == "" && len(row.Choices) == 1 && row.Choices[0].Word != ""
}

// ownChoices returns the choices that need no row to be named.
func ownChoices(p *action.Page) []action.Choice {
	own := slices.DeleteFunc(slices.Clone(p.Choices), func(c action.Choice) bool { return c.Label == "" })
	for _, row := range p.Rows {
		if isMenuEntry(row) {
			own = append(own, row.Choices[0])
		}
	}
	return own
}

// rowWords returns the words of all that can be done to some row.
func rowWords(p *action.Page) (all []string) {
	for _, row := range p.Rows {
		for _, c := range row.Choices {
			if !isMenuEntry(row) && !slices.Contains(all, c.Command()) {
				all = append(all, c.Command())
			}
		}
	}
	return all
}

// hint says what may follow the command.
func (f *flow) hint(p *action.Page) string {
	var own, sentences []string
	for _, c := range ownChoices(p) {
		own = append(own, explained(c.Command(), c))
	}
	if onRows := rowWords(p); onRows != nil {
		sentences = append(sentences, "Type "+f.command+", then "+words.Or(onRows)+", then a number or a name.")
	}
	if own != nil {
		sentences = append(sentences, "For more, type "+f.command+" and "+words.Or(own)+".")
	}
	return strings.Join(sentences, " ")
}

func explained(word string, c action.Choice) string {
	if c.Label == word || c.Label == "choose" {
		return word
	}
	return word + " (" + c.Label + ")"
}

// Resolve finds the choice that typed starts with, and returns what is left. One that acts on a row is
// followed by the row's number or name. The choice is nil if the page has no such word.
func Resolve(p *action.Page, typed string, number func(row int) int) (_ *action.Choice, rest string, _ error) {
	word, rest := words.First(typed)
	if choice := Named(ownChoices(p), word); choice != nil {
		return choice, rest, nil
	}
	if !slices.Contains(rowWords(p), word) {
		return nil, "", nil
	}
	row, err := FindRow(p.Rows, rest, number)
	if err != nil {
		return nil, "", err
	}
	choice := Named(row.Choices, word)
	if choice == nil {
		return nil, "", action.Refuse(word+" does not apply to "+row.Label, "").Err
	}
	return choice, "", nil
}

// Named returns the choice that a word names, or nil.
func Named(choices []action.Choice, word string) *action.Choice {
	if i := slices.IndexFunc(choices, func(c action.Choice) bool { return c.Command() == word }); i >= 0 {
		return &choices[i]
	}
	return nil
}

// FindRow returns the one row with a number, an ID or a name.
func FindRow(rows []action.Row, typed string, number func(row int) int) (*action.Row, error) {
	if typed == "" {
		return nil, action.Refuse("it is not clear which one you mean", "give its number or name").Err
	}
	var found *action.Row
	wanted, _ := strconv.Atoi(strings.TrimSuffix(typed, "."))
	sameName := func(name string) bool { return words.Fold(name) == words.Fold(typed) }
	for i := range rows {
		row := &rows[i]
		switch {
		case wanted > 0 && number(i) == wanted, row.ID == typed:
			return row, nil
		case wanted > 0, !sameName(row.Label) && !slices.ContainsFunc(row.Names, sameName):
		case found != nil:
			return nil, &client.Error{Code: client.CodeAmbiguous, Message: "several are called " + typed, Hint: "give a number from the list"}
		default:
			found = row
		}
	}
	if found == nil {
		return nil, &client.Error{Code: client.CodeNotFound, Message: "nothing to choose here is called " + typed, Hint: "give a number or a whole name"}
	}
	return found, nil
}
