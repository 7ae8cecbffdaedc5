package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/godwit-im/godwit/client/internal/testprofile"
	"github.com/godwit-im/godwit/storage/profile"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ query, text, want string }{
		{"BUILD", "Did the build go out?", "build"},
		{"out bui", "Did the build go out?", "build|out"},
		{"uild", "Did the build go out?", ""},
		{"build in", "Did the build go out?", ""},
		{"cafe", "Un CAFÉ, s'il vous plaît", "CAFÉ"},
		{"café", "un cafe\u0301 noir", "cafe\u0301"},
		{"strasse lodz", "Straße in Łódź", "Straße|Łódź"},
		{"istanbul", "İSTANBUL", "İSTANBUL"},
		{"οδος", "ΟΔΌΣ", "ΟΔΌΣ"},
		{"abc1", "ＡＢＣ１２", "ＡＢＣ１２"},
		{"\ufeff release\r\n", "the re\u00adlease", "re\u00adlease"},
		{"example.org/x", "see https://example.org/xyz", "example|org|xyz"},
		{"版本", "今天发布了新版本。", "版本"},
		{"新", "今天发布了新版本。", "新"},
		{"本", "今天发布了新版本。", "本"},
		{"发布了", "发布 了", ""},
		{"发版", "今天发布了新版本。", ""},
		{"go言語", "Go言語で書く", "Go言語"},
		{"ｶﾞｲﾄﾞ", "このガイドです", "ガイド"},
		{"かき", "がき", ""},
		{"한국", "한국어를 배워요", "한국"},
		{"만나", "서울역에서만나요", "만나"},
		{"만나", norm.NFD.String("서울역에서만나요"), norm.NFD.String("만나")},
		{"마나", "서울역에서만나요", ""},
		{"ㅠㅠ", "좋아요ㅠㅠ", "ㅠㅠ"},
		{"مکتبة", "في مكتبة", "مكتبة"},
		{"مكتبه علي", "مکـــتبة علی", "مکـــتبة|علی"},
		{"احمد", "أَحْمَد", "أَحْمَد"},
		{"میخواهم", "می\u200cخواهم", "می\u200cخواهم"},
		{"47", "۴۷ ٤٧ ४७ ๔๗ ４７ 𝟜𝟟 48", "۴۷|٤٧|४७|๔๗|４７|𝟜𝟟"},
		{"۹۰", "90", "90"},
		{"がいど", "このｶﾞｲﾄﾞです", "ｶﾞｲﾄﾞ"},
		{"еж", "Ёжик", "Ёжик"},
		{"п'ять", "пʼять", "п|ять"},
		{"ລາວ", "ພາສາລາວ", "ລາວ"},
		{"ភាសាខ្មែរ", "រៀន\u200bភាសា\u200bខ្មែរ", "ភាសា\u200bខ្មែរ"},
		{"စကား", "မြန်မာစကားပြော", "စကား"},
		{"ภาษา", "เรียนภาษาไทย", "ภาษา"},
		{"שלום", "שָׁלוֹם", "שָׁלוֹם"},
		{"🎉", "done🎉\ufe0f!", "🎉\ufe0f"},
		{strings.Repeat("a", 40) + "b", strings.Repeat("a", 40) + "c", ""},
		{strings.Repeat("é", 40), strings.Repeat("e", 50), strings.Repeat("e", 50)},
		{"?!", "what?!", ""},
	} {
		q := Parse(c.query)
		var parts []string
		for _, span := range q.Match(c.text) {
			parts = append(parts, c.text[span.Start:span.End])
		}
		if got := strings.Join(parts, "|"); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.query, c.text, got, c.want)
		}
		checkIndexed(t, q, c.text)
	}
}

// checkIndexed demands that the index would offer a text to every query that matches it.
func checkIndexed(t *testing.T, q Query, text string) {
	if q.Match(text) == nil {
		return
	}
	for _, prefix := range q.Prefixes() {
		if !slices.ContainsFunc(Words(text), func(word string) bool { return strings.HasPrefix(word, prefix) }) {
			t.Errorf("%q matches, but none of its words %q starts with %q", text, Words(text), prefix)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("版本 café", "新版本 CAFÉ ㍿ \u0301")
	f.Fuzz(func(t *testing.T, query, text string) {
		checkIndexed(t, Parse(query), text)
		end := 0
		for _, span := range Parse(query).Match(text) {
			if span.Start < end || span.End <= span.Start || span.End > len(text) {
				t.Errorf("%v is out of order or out of range", span)
			}
			end = span.End
		}
	})
}

// docs is there because a profile cannot be created empty.
const docs = profile.Cell[bool]("docs")

// shelf is an index with the texts that it is about.
type shelf struct {
	*testing.T
	store *profile.Store
	texts []string // by document number
}

func newShelf(t *testing.T) *shelf {
	return &shelf{T: t, store: testprofile.Open(t, func(tx *profile.Tx) { docs.Put(tx, true) }), texts: []string{""}}
}

func (s *shelf) check(err error) {
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shelf) do(fn func(*profile.Tx)) {
	s.check(s.store.Update(func(tx *profile.Tx) error { fn(tx); return nil }))
}

func (s *shelf) build(tx *profile.Tx) {
	for Behind(tx) {
		Build(tx, func(doc uint64) []string { return Words(s.texts[doc]) })
	}
}

// find compares a search with reading every text, and returns how many texts it had to look at.
func (s *shelf) find(tx *profile.Tx, query string, before uint64) (offered int) {
	q := Parse(query)
	var got, want []uint64
	Find(tx, q.Prefixes(), before, func(doc uint64) bool {
		if offered++; q.Match(s.texts[doc]) != nil {
			got = append(got, doc)
		}
		return true
	})
	for doc, text := range slices.Backward(s.texts) {
		if (before == 0 || uint64(doc) < before) && q.Match(text) != nil {
			want = append(want, uint64(doc))
		}
	}
	if !slices.Equal(got, want) {
		s.Errorf("%q before %d: got %v, want %v", query, before, got, want)
	}
	return offered
}

func (s *shelf) replace(tx *profile.Tx, doc int, text string) {
	Replace(tx, uint64(doc), Words(s.texts[doc]), Words(text))
	s.texts[doc] = text
}

// checkWords demands that no page, nor any list of pages, has a word that no text has.
func (s *shelf) checkWords(tx *profile.Tx) {
	known := slices.Sorted(slices.Values(Words(strings.Join(s.texts, " "))))
	for _, page := range pages.Scan(tx, profile.Range{}) {
		for word := range entries(page) {
			if _, found := slices.BinarySearch(known, string(word)); !found {
				s.Fatalf("%q is still stored", word)
			}
		}
	}
}

func TestIndexAgreesWithReadingEverything(t *testing.T) {
	s, random := newShelf(t), rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprintf("w%x", random.IntN(1<<random.IntN(15))) }
	for round := range 12 {
		s.do(func(tx *profile.Tx) {
			for range 200 + random.IntN(60) {
				if s.texts = append(s.texts, word()+" "+word()+" "+word()); Add(tx) != uint64(len(s.texts)-1) {
					t.Fatal("documents are not numbered in order")
				}
			}
			for i := range 40 {
				s.replace(tx, 1+random.IntN(len(s.texts)-1), []string{"", word(), "a" + word()}[i%3])
			}
			for doc := 1; round == 5 && doc <= 2*leafSize; doc++ { // which empties pages
				s.replace(tx, doc, "")
			}
			if round%4 == 0 {
				Drop(tx, uint64(1+random.IntN(len(s.texts)-1)))
			}
			s.checkWords(tx)
			if round%3 != 0 {
				s.build(tx)
			}
			for range 4 {
				s.find(tx, word(), 0)
				s.find(tx, word()+" "+word(), uint64(random.IntN(len(s.texts)+9)))
			}
		})
	}
}

func TestRareWordsAreFoundWithoutReadingTheRest(t *testing.T) {
	s := newShelf(t)
	s.do(func(tx *profile.Tx) {
		for i := range span(2) + span(1) + span(0) {
			s.texts = append(s.texts, fmt.Sprintf("common n%dx", i))
			Add(tx)
		}
		s.texts[77] = "common needle"
		s.build(tx)
		for query, want := range map[string]int{"needle": 1, "common nee": 1, "n1700": 11, "absent": 0, "zzz": 0, "needle n5x": 0} {
			if offered := s.find(tx, query, 0); offered != want {
				t.Errorf("%q looked at %d texts, want %d", query, offered, want)
			}
		}

		s.replace(tx, 77, "thimble")
		if s.checkWords(tx); s.find(tx, "needle", 0) != 0 || s.find(tx, "thimble", 0) != 1 || Behind(tx) {
			t.Error("an edit has not left the index exact")
		}
		Drop(tx, 77)
		if offered := s.find(tx, "needle", 0); offered != leafSize {
			t.Errorf("until it is rebuilt, one leaf is read; this read %d texts", offered)
		}
		s.build(tx)
		if offered := s.find(tx, "needle", 0); offered != 0 {
			t.Errorf("after rebuilding, %d texts are read", offered)
		}
	})
}

func TestAnEarlierIndexIsReplacedAndKeepsNothingThatIsErased(t *testing.T) {
	s := newShelf(t)
	stored := func(tx *profile.Tx, word string) bool {
		for _, page := range pages.Scan(tx, profile.Range{}) {
			if strings.Contains(string(page), word) {
				return true
			}
		}
		return false
	}
	s.do(func(tx *profile.Tx) {
		for i := range 2 * span(1) {
			s.texts = append(s.texts, fmt.Sprintf("n%dx", i))
			Add(tx)
		}
		s.texts[7] = "۴۷"
		for Behind(tx) {
			Build(tx, func(doc uint64) []string { return []string{"former" + s.texts[doc]} })
		}
		for i := range uint64(3000) { // more than one commit clears
			pages.Put(tx, node{topLevel, 9}.key().Then(i), nil)
		}
		builtAs.Delete(tx)
	})
	steps := 0
	for behind := true; behind; steps++ {
		s.do(func(tx *profile.Tx) {
			doc := 100 + steps*leafSize
			word := s.texts[doc]
			s.replace(tx, doc, "")
			if stored(tx, word) {
				t.Errorf("after %d steps, %q outlives its document", steps, word)
			}
			s.find(tx, "47", 0)
			s.find(tx, "n20", 0)
			Build(tx, func(doc uint64) []string { return Words(s.texts[doc]) })
			behind = Behind(tx)
		})
	}
	s.do(func(tx *profile.Tx) {
		if offered := s.find(tx, "47", 0); offered != 1 || steps < 3 || stored(tx, "former") {
			t.Errorf("after %d steps, a search reads %d texts", steps, offered)
		}
	})
}
