package theme

// Tone is the meaning of a piece of text, for code that does not hold a theme.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Strong
	Dim
	Accent
	Good
	Warn
	Bad
)

// In returns the style of a tone.
func (t *Theme) In(tone Tone) Style {
	return [...]Style{t.Text, t.Strong, t.Dim, t.Accent, t.Good, t.Warn, t.Bad}[tone]
}
