package jsonpath

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// BenchmarkValid shows what the scanner gains over the library.
func BenchmarkValid(b *testing.B) {
	const one = `{"id":1234567,"user":{"name":"Ann Lee","tags":["a","bc"],"ok":true},"note":"a sentence of about the usual length\n"}`
	text := "[" + strings.Repeat(one+",", 2000) + one + "]"
	raw := jsontext.Value(text)
	for name, valid := range map[string]func() bool{
		"scanner":  func() bool { return Valid(text) },
		"jsontext": func() bool { return raw.IsValid(jsontext.AllowDuplicateNames(true)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if !valid() {
					b.Fatal("not valid")
				}
			}
		})
	}
}
