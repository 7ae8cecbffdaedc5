package pages

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/godwit-im/godwit/tui/internal/action"
	"github.com/godwit-im/godwit/tui/internal/theme"
	"github.com/godwit-im/godwit/tui/internal/words"
	"github.com/godwit-im/godwit/tui/plain/internal/console"
)

// question asks, and takes the step that the answer leads to.
func (f *flow) question(ctx context.Context, p *action.Page) error {
	if step := shorthand(p, f.typed); step != nil {
		return f.take(ctx, step)
	}
	f.insist = f.insist || p.Pinned
	for first := true; ; first = false {
		closed := f.closed
		step, err := f.answer(p, first)
		if err == nil {
			err = f.take(ctx, step)
		}
		_, mistake := step.(action.Fail)
		switch {
		case errors.Is(err, errAgain) && f.closed > closed: // it is meant for the page beneath
			f.closed = closed
			return err
		case errors.Is(err, errAgain):
			if err := Load(ctx, p); err != nil {
				return err
			}
		case err == nil, errors.Is(err, console.ErrQuit), ctx.Err() != nil:
			return err
		case p.Pinned && errors.Is(err, console.ErrDeclined):
		case p.Pinned, mistake && f.insist:
			f.Console.Say("Error: %s", words.Error(err))
		default:
			return err
		}
	}
}

// answer puts a page's question. Its introduction is left out if that has been heard.
func (f *flow) answer(p *action.Page, introduce bool) (action.Step, error) {
	typed := f.typed
	f.typed = ""
	switch {
	case p.Submit:
		p.Submit = false
		return p.Choices[0].Do(), nil
	case p.Ticks:
		return f.tick(p, introduce)
	case p.Fields == nil && p.Choices != nil:
		return f.confirm(p)
	case typed != "":
		f.sayParas(slices.DeleteFunc(slices.Clone(p.Body), func(p action.Para) bool { return p.Tone == theme.Dim })...)
	case introduce || !p.Pinned && p.Fields == nil:
		f.sayHead(p)
	}
	if p.Edited == nil && (p.Rows != nil || p.Choices == nil) {
		return f.pick(p, typed)
	}
	return f.form(p, typed)
}

// confirm never takes its answer from the command, so that nothing drastic happens unasked.
func (f *flow) confirm(p *action.Page) (action.Step, error) {
	question := p.Title
	if strings.HasSuffix(question, "?") {
		f.sayParas(p.Body...)
	} else {
		f.sayHead(p)
		question = words.Capital(p.Choices[len(p.Choices)-1].Label) + "?"
	}
	if len(p.Choices) == 1 {
		if err := f.Console.Confirm(question); err != nil {
			return nil, err
		}
		return p.Choices[0].Do(), nil
	}
	if question != p.Title {
		question = "What next?"
	}
	byWord := map[string]action.Choice{}
	var offered []string
	for _, c := range p.Choices {
		word := c.Command()
		if c.Key == "y" || c.Key == "enter" {
			word, byWord["y"] = "yes", c
		}
		byWord[word], offered = c, append(offered, explained(word, c))
	}
	for {
		answer, err := f.Console.Ask(question + " Type " + words.Or(append(offered, "no")) + ".")
		answer = strings.ToLower(answer)
		if c, ok := byWord[answer]; ok {
			return c.Do(), nil
		}
		if err != nil || answer == "" || answer == "n" || answer == "no" {
			return nil, cmp.Or(err, console.ErrDeclined)
		}
	}
}

// tick reads out a list of switches, and takes one of them or the confirmation.
func (f *flow) tick(p *action.Page, introduce bool) (action.Step, error) {
	if introduce {
		f.sayParas(p.Body...)
	}
	number := func(row int) int { return row + 1 }
	f.sayRows(p, number)
	answer, err := f.Console.Ask(p.Title + " Type yes or no, or a number to change that one.")
	switch word := strings.ToLower(answer); {
	case err != nil || word == "" || word == "n" || word == "no":
		return nil, cmp.Or(err, console.ErrDeclined)
	case word == "y" || word == "yes":
		return p.Choices[0].Do(), nil
	}
	row, err := FindRow(p.Rows, answer, number)
	if err != nil {
		return action.Again{Text: words.Error(err)}, nil
	}
	return row.Choices[0].Do(), nil
}

// pick asks for one of the rows. A page that also has a form takes any other answer in its field.
func (f *flow) pick(p *action.Page, typed string) (action.Step, error) {
	number := func(row int) int { return row + 1 }
	if p.Rows == nil {
		return action.Refuse(p.Empty, ""), nil
	}
	if typed == "" {
		f.sayRows(p, number)
		question := "Type a number or a name."
		if p.Choices != nil {
			question = words.Sentence(p.Fields[0].Placeholder) + " Or type a number."
		}
		answer, err := f.askRow(p, question)
		if err != nil {
			return nil, err
		}
		typed = answer
	}
	if choice, _, _ := Resolve(p, typed, number); choice != nil && p.Choices == nil {
		return choice.Do(), nil
	}
	row, err := FindRow(p.Rows, typed, number)
	switch {
	case err == nil:
		return row.Choices[0].Do(), nil
	case p.Choices != nil:
		return f.form(p, typed)
	}
	return cmp.Or(shorthand(p, typed), action.Step(action.Fail{Err: err})), nil
}

// askRow asks for a row. An empty answer is the default's number, if the page has one.
func (f *flow) askRow(p *action.Page, question string) (string, error) {
	if p.Default == "" {
		return f.Console.Required("", question)
	}
	number := strconv.Itoa(1 + slices.IndexFunc(p.Rows, func(row action.Row) bool { return row.ID == p.Default }))
	answer, err := f.Console.AskPasted(question + " An empty line is " + number + ".")
	return cmp.Or(answer, number), err
}

// form fills the fields in turn. If the command has given the first, optional ones are left as they are.
func (f *flow) form(p *action.Page, typed string) (action.Step, error) {
	for i, field := range p.Fields {
		if typed != "" && i == 0 && field.Kind != action.Secret {
			field.Text = typed
			continue
		}
		if typed != "" && field.Optional {
			continue
		}
		answer, err := f.askField(p, field)
		if err != nil {
			return nil, err
		}
		if word, slash := strings.CutPrefix(strings.ToLower(answer), "/"); slash && p.Pinned {
			field.Text = ""
			if choice := Named(p.Choices[1:], word); choice != nil {
				return choice.Do(), nil
			}
			return action.Refuse("there is no such command yet", ""), nil
		}
		field.Text = answer
	}
	if p.Edited == nil {
		return p.Choices[0].Do(), nil
	}
	p.Edited()
	if p.Rows == nil {
		return action.Refuse(p.Empty, ""), nil
	}
	return p.Rows[0].Choices[0].Do(), nil
}

func (f *flow) askField(p *action.Page, field *action.Field) (string, error) {
	question, ask := fieldQuestion(p, field), f.Console.Ask
	switch field.Kind {
	case action.Secret:
		ask = f.Console.AskSecret
	case action.Link, action.Phrase:
		ask = f.Console.AskPasted
	}
	switch answer, err := ask(question); {
	case err != nil || answer != "" || field.Clearable:
		return answer, err
	case !field.Optional:
		return "", console.ErrDeclined
	case field.Kind == action.Secret:
		return "", nil
	}
	return field.Text, nil
}

func fieldQuestion(p *action.Page, field *action.Field) string {
	parts := []string{words.Sentence(field.Label)}
	if !strings.Contains(field.Placeholder, "://") {
		parts = append(parts, words.Sentence(field.Placeholder))
	}
	shown := field.Text != "" && field.Kind != action.Secret && field.Kind != action.Phrase && field.Kind != action.Link
	switch {
	case shown && field.Kind == action.Path:
		parts = append(parts, "For example: "+field.Text+".")
	case shown:
		parts = append(parts, "It is now: "+field.Text+".")
	}
	switch {
	case p.Pinned:
		for _, c := range p.Choices[1:] {
			parts = append(parts, "/"+c.Command()+" will "+strings.Replace(c.Label, " my ", " your ", 1)+".")
		}
	case field.Clearable:
		parts = append(parts, "Type it, or an empty line for none.")
	case !field.Optional:
		parts = append(parts, "Type it; an empty line cancels.")
	case field.Kind != action.Secret:
		parts = append(parts, "Type it; an empty line leaves it.")
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
