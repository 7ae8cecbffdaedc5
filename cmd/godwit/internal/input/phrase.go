package input

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/godwit-im/godwit/client"
)

const (
	maxPhraseText = 16 << 10
	phraseWords   = 24
)

var wordPattern = regexp.MustCompile(`\pL+`)

// Phrase reads a recovery phrase from standard input, and checks it. At a terminal it reads lines
// until it has enough words, or an empty one.
func Phrase(ctx context.Context) (text string, err error) {
	if IsTerminal(os.Stdin) {
		fmt.Fprintf(os.Stderr, "Type the %d words, on one line or several:\n", phraseWords)
		text, err = interruptible(ctx, typedPhrase)
	} else {
		text, err = Stdin(ctx, maxPhraseText)
	}
	if err != nil {
		return "", err
	}
	return text, client.CheckPhrase(text)
}

func typedPhrase() (text string, err error) {
	lines := bufio.NewScanner(os.Stdin)
	for len(wordPattern.FindAllString(text, phraseWords)) < phraseWords && lines.Scan() && lines.Text() != "" {
		text += lines.Text() + "\n"
	}
	return text, lines.Err()
}
