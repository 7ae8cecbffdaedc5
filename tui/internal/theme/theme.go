// Package theme holds the screen's colours.
//
// Colour only ever repeats what a shape or a word already says, so every theme
// is complete, also the one without any.
package theme

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/godwit-im/godwit/internal/env"
)

const reset = "\x1b[0m"

// Style is a Lip Gloss style reduced to its escape sequence, so that applying
// it costs one concatenation.
type Style string

// Render styles one line of plain text.
func (s Style) Render(text string) string {
	if text == "" {
		return ""
	}
	return string(s) + text + reset
}

// Under puts s beneath the styles that a line already has, as a background.
func (s Style) Under(line string) string {
	return s.Render(strings.ReplaceAll(line, reset, reset+string(s)))
}

// Theme names a style for each role.
type Theme struct {
	Text, Strong     Style
	Dim              Style // secondary text
	Rule             Style // lines and borders
	Accent, Title    Style // what has the focus; headings
	Good, Warn, Bad  Style
	Link             Style
	Badge            Style // unread counts
	Mention          Style // what calls the user
	Selected         Style // under the chosen row
	QR               Style // dark modules on a light ground
	QRInkIsLightArea bool  // QR sets no colours, and the text is lighter than its ground

	// Profile is how many colours may be used.
	Profile colorprofile.Profile

	names []Style
}

// Ground is what is known about the terminal's background.
type Ground int

// The grounds.
const (
	Unknown Ground = iota
	Dark
	Light
)

// palette gives colours as numbers of the terminal's table; "" is its default.
type palette struct {
	dim, rule, accent, onAccent, good, warn, bad, selected, black, white string
	names                                                                []string
}

var (
	dark = palette{
		dim: "246", rule: "239", accent: "74", onAccent: "16", good: "114", warn: "179", bad: "210", selected: "236",
		black: "16", white: "231", names: []string{"216", "150", "183", "116", "222", "218", "147", "208", "42", "171"},
	}
	light = palette{
		dim: "242", rule: "250", accent: "25", onAccent: "231", good: "28", warn: "130", bad: "160", selected: "254",
		black: "16", white: "231", names: []string{"130", "28", "91", "30", "58", "162", "57", "124", "60", "23"},
	}
	// basic suits any ground: it leaves out yellow, blue, black and white, each
	// of which vanishes on one.
	basic = palette{accent: "6", good: "2", warn: "5", bad: "1", black: "0", white: "15", names: []string{"2", "5", "1"}}
	mono  = palette{names: []string{""}}

	// midtones are for names on an unknown ground: each has a contrast of at least 3.5 with both black and white.
	midtones = []string{"166", "28", "133", "32", "100", "168", "98"}
)

// Options are what the user asks of the theme. The zero value follows the terminal.
type Options struct {
	Ground  Ground // overrides what the terminal says
	NoColor bool
	Colors  map[string][]string // by role, as in the settings file
}

// New returns the theme for a terminal with this environment and ground.
func New(environ []string, ground Ground) *Theme { return Options{}.For(environ, ground) }

// For returns the theme that is asked for, as far as a terminal can show it.
func (w Options) For(environ []string, ground Ground) *Theme {
	ground = cmp.Or(w.Ground, ground, groundFrom(environ))
	p, profile := basic, colorprofile.Env(environ)
	switch {
	case w.NoColor || env.Env(environ).Get("NO_COLOR") != "" || profile < colorprofile.ANSI:
		p, profile, w.Colors = mono, colorprofile.ASCII, nil
	case profile > colorprofile.ANSI && ground == Dark:
		p = dark
	case profile > colorprofile.ANSI && ground == Light:
		p = light
	case profile > colorprofile.ANSI:
		p.names = midtones
	}
	roles := map[string]*string{
		"accent": &p.accent, "dim": &p.dim, "rule": &p.rule, "selected": &p.selected, "good": &p.good, "warn": &p.warn, "bad": &p.bad,
	}
	for role, colors := range w.Colors {
		if role == "names" {
			p.names = colors
		} else {
			*roles[role] = colors[0]
		}
	}
	t := p.theme(profile)
	t.QRInkIsLightArea = p.black == "" && ground != Light
	return t
}

// groundFrom reads COLORFGBG, which some terminals set instead of answering.
func groundFrom(environ env.Env) Ground {
	pair := environ.Get("COLORFGBG")
	switch pair[strings.LastIndexByte(pair, ';')+1:] {
	case "0", "8":
		return Dark
	case "7", "15":
		return Light
	}
	return Unknown
}

func (p palette) theme(profile colorprofile.Profile) *Theme {
	renderer := lipgloss.NewRenderer(io.Discard)
	switch profile {
	case colorprofile.TrueColor:
		renderer.SetColorProfile(termenv.TrueColor)
	case colorprofile.ANSI256:
		renderer.SetColorProfile(termenv.ANSI256)
	default: // with no colours in the palette, this still allows bold
		renderer.SetColorProfile(termenv.ANSI)
	}
	plain := renderer.NewStyle()
	ink := func(color string) lipgloss.Style { return plain.Foreground(lipgloss.Color(color)) }
	t := &Theme{
		Profile:  profile,
		Link:     compile(ink(p.accent).Underline(true)),
		Text:     compile(plain),
		Strong:   compile(plain.Bold(true)),
		Dim:      compile(ink(p.dim).Faint(p.dim == "")),
		Rule:     compile(ink(p.rule).Faint(p.rule == "")),
		Accent:   compile(ink(p.accent)),
		Title:    compile(ink(p.accent).Bold(true)),
		Good:     compile(ink(p.good)),
		Warn:     compile(ink(p.warn)),
		Bad:      compile(ink(p.bad)),
		Badge:    compile(plain.Reverse(true).Bold(true)),
		Mention:  compile(ink(p.warn).Reverse(true).Bold(true)),
		Selected: compile(plain.Background(lipgloss.Color(p.selected))),
		QR:       compile(ink(p.black).Background(lipgloss.Color(p.white))),
	}
	if p.onAccent != "" {
		t.Badge = compile(ink(p.onAccent).Background(lipgloss.Color(p.accent)).Bold(true))
	}
	for _, color := range p.names {
		t.names = append(t.names, compile(ink(color).Bold(true)))
	}
	return t
}

// compile never returns an empty style. An escape sequence on each side keeps a
// stray combining mark in somebody's text from joining the border next to it.
func compile(style lipgloss.Style) Style {
	const defaultInk = "\x1b[39m"
	if sequence, _, _ := strings.Cut(style.Render("*"), "*"); sequence != "" {
		return Style(sequence)
	}
	return defaultInk
}
