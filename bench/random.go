package main

import (
	"math/rand"
	"strings"
	"time"
)

// source makes seeded values. Its words are invented, and as unevenly used as those of a language.
type source struct {
	*rand.Rand
	words []string
	zipf  *rand.Zipf
}

func newSource(seed int64) *source {
	r := rand.New(rand.NewSource(seed))
	syllables := strings.Fields("th e an in er re on at en nd ti es or te of ed is it al ar st to nt ng se ha as ou io le ve co me de hi ri ro ic ne ea ra ce li ch ll be ma si om ur")
	words := make([]string, 30000)
	for i := range words {
		for n := 1 + min(i/40, 1) + min(i/900, 1) + r.Intn(2); n > 0; n-- {
			words[i] += syllables[r.Intn(len(syllables))]
		}
	}
	return &source{r, words, rand.NewZipf(r, 1.15, 2, uint64(len(words)-1))}
}

func (s *source) word() string { return s.words[s.zipf.Uint64()] }

func (s *source) name() string {
	w := s.words[100+s.Intn(5000)]
	return strings.ToUpper(w[:1]) + w[1:]
}

// text joins n words, mostly with a space and now and then with one of breaks.
func (s *source) text(n int, breaks ...string) string {
	var b strings.Builder
	for ; n > 1; n-- {
		b.WriteString(s.word())
		if s.Intn(14) == 0 {
			b.WriteString(breaks[s.Intn(len(breaks))])
		} else {
			b.WriteByte(' ')
		}
	}
	return b.String() + s.word()
}

func (s *source) id(n int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[s.Intn(len(alphabet))]
	}
	return string(b)
}

func (s *source) moment(year, days int) time.Time {
	return time.Date(year, 1, 1, 0, 0, s.Intn(days*86400), 0, time.UTC)
}
