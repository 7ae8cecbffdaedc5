// Package phrase turns 24 BIP-39 words into an account key.
package phrase

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cosmos/go-bip39"
	"golang.org/x/text/unicode/norm"

	"github.com/godwit-im/godwit/crypto/neo"
)

const wordCount = 24

// Phrase is a recovery phrase in its normal form: lower-case words and single spaces.
type Phrase string

// New returns a random phrase.
func New() Phrase {
	entropy := make([]byte, 32)
	_, _ = rand.Read(entropy)              // never fails
	words, _ := bip39.NewMnemonic(entropy) // fails only for other lengths
	return Phrase(words)
}

// Parse reads a phrase as people write it down: in any letter case, numbered,
// punctuated or on several lines. A mistyped word is named, with the nearest right one.
func Parse(text string) (Phrase, error) {
	if len(text) > 4096 {
		return "", errors.New("that is too long to be a recovery phrase, which has 24 words")
	}
	words := splitWords(strings.ToLower(norm.NFKC.String(text)))
	for i, word := range words {
		if _, ok := bip39.ReverseWordMap[word]; !ok {
			return "", fmt.Errorf("word %d, %q, is not a recovery word; did you mean %q?", i+1, word, nearest(word))
		}
	}
	if len(words) != wordCount {
		return "", fmt.Errorf("a recovery phrase has %d words, and this has %d", wordCount, len(words))
	}
	joined := strings.Join(words, " ")
	if _, err := bip39.MnemonicToByteArray(joined); err != nil {
		return "", errors.New("these words are not a recovery phrase: one is wrong, or they are in another order")
	}
	return Phrase(joined), nil
}

// splitWords returns the words of text. If every word has a number of its own before it,
// they come in the order of those numbers, so a phrase printed in columns reads right.
func splitWords(text string) []string {
	var words []string
	var numbers []int
	number, inWord := 0, false
	for _, r := range text {
		switch {
		case unicode.IsLetter(r) && inWord:
			words[len(words)-1] += string(r)
		case unicode.IsLetter(r):
			words, numbers, number = append(words, string(r)), append(numbers, number), 0
		case '0' <= r && r <= '9':
			number = min(number*10+int(r-'0'), 1000)
		}
		inWord = unicode.IsLetter(r)
	}
	ordered := make([]string, len(words))
	for i, n := range numbers {
		if n < 1 || n > len(words) || ordered[n-1] != "" {
			return words
		}
		ordered[n-1] = words[i]
	}
	return ordered
}

func nearest(word string) string {
	typed := []rune(word)
	typed = typed[:min(len(typed), 16)]
	return slices.MinFunc(bip39.WordList, func(a, b string) int {
		return distance(typed, []rune(a)) - distance(typed, []rune(b))
	})
}

// distance counts the insertions, deletions, changes and swaps between a and b.
func distance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], d[i-2][j-2]+1)
				}
			}
		}
	}
	return d[len(a)][len(b)]
}

// Key derives the account key at m/44'/888'/0'/0/0, as Neo wallets do.
func (p Phrase) Key() *neo.Key {
	return derive(bip39.NewSeed(string(p), ""), hardened|44, hardened|888, hardened, 0, 0)
}
