package main

import (
	"fmt"
	"strings"
	"time"
)

// column is declared alike to Sluice and to its peers.
type column struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Format string `json:"format"`
	From   string `json:"from"`
}

// columns reads "name:type" pairs. A dotted name is a path into nested JSON.
func columns(list string) []column {
	var all []column
	for pair := range strings.FieldsSeq(list) {
		from, kind, _ := strings.Cut(pair, ":")
		all = append(all, column{Name: strings.ReplaceAll(from, ".", "_"), Type: kind, From: from})
	}
	return all
}

func withFormat(format string, all []column) []column {
	for i := range all {
		if all[i].Type == "timestamp" {
			all[i].Format = format
		}
	}
	return all
}

// dataset is a kind of generated input.
type dataset struct {
	name    string
	format  string // csv, which has a header; tsv, which has none; jsonl or text
	columns []column
	row     func(s *source, i int) string
}

func (d *dataset) header() string {
	if d.format != "csv" {
		return ""
	}
	var names []string
	for _, c := range d.columns {
		names = append(names, c.Name)
	}
	return strings.Join(names, ",") + "\n"
}

var sensors = &dataset{"sensors", "csv",
	withFormat("%d/%m/%Y %I:%M:%S %p", columns("sensor_code:string parameter_name:string start_timestamp:timestamp end_timestamp:timestamp sensor_value:double")),
	func(s *source, i int) string {
		const layout = "2/01/2006 3:04:05 PM"
		t := time.Date(2021, 9, 25, 0, 0, i/4+s.Intn(600), 0, time.UTC)
		end := t.Add(time.Duration(1+s.Intn(8)) * time.Hour)
		return fmt.Sprintf("DEX%d,OCO_%d,%s,%s,%.7f\n", 100+s.Intn(400), 1+s.Intn(6), t.Format(layout), end.Format(layout), s.Float64())
	}}

var reviews = &dataset{"reviews", "jsonl",
	columns("review_id:string user_id:string business_id:string stars:double useful:int funny:int cool:int text:string date:timestamp"),
	func(s *source, _ int) string {
		text := s.text(10+int(s.ExpFloat64()*90), ". ", ", ", ". ", ", ", "! ", `.\n\n`, ` \"`, ` caf\u00e9 `)
		return fmt.Sprintf(`{"review_id":"%s","user_id":"%s","business_id":"%s","stars":%d.0,"useful":%d,"funny":%d,"cool":%d,"text":"%s","date":"%s"}`+"\n",
			s.id(22), s.id(22), s.id(22), 1+s.Intn(5), int(s.ExpFloat64()*2), int(s.ExpFloat64()), int(s.ExpFloat64()), text, s.moment(2010, 4383).Format(time.DateTime))
	}}

var people = &dataset{"people", "csv",
	columns("id:int first_name:string last_name:string email:string gender:string ip_address:string dob:date salary:int note:string"),
	func(s *source, i int) string {
		first, last, note := s.name(), s.name(), ""
		if s.Intn(3) == 0 {
			note = `"` + s.text(3+s.Intn(15), ", ", ", ", "\n", ` ""`) + `"`
		}
		return fmt.Sprintf("%d,%s,%s,%s@%s.example,%s,10.%d.%d.%d,%s,%d,%s\n", i+1, first, last, strings.ToLower(first[:1]+last), s.word(),
			[]string{"F", "M"}[s.Intn(2)], s.Intn(256), s.Intn(256), s.Intn(256), s.moment(1950, 20000).Format(time.DateOnly), 1000*(1+s.Intn(9)), note)
	}}

var ratings = &dataset{"ratings", "tsv",
	withFormat("epoch_s", columns("user_id:int item_id:int rating:int rated_at:timestamp")),
	func(s *source, _ int) string {
		return fmt.Sprintf("%d\t%d\t%d\t%d\n", 1+s.Intn(160000), 1+s.zipf.Uint64(), 1+s.Intn(5), s.moment(1997, 1000).Unix())
	}}

const wideGroups = 50 // of four columns

var wide = &dataset{"wide", "csv", wideColumns(), func(s *source, _ int) string {
	groups := make([]string, wideGroups)
	for i := range groups {
		groups[i] = fmt.Sprintf("%d,%.2f,%s,%d", s.Intn(100000), s.Float64()*100, s.word(), s.Intn(4))
	}
	return strings.Join(groups, ",") + "\n"
}}

func wideColumns() (all []column) {
	for i := range wideGroups {
		all = append(all, columns(fmt.Sprintf("count%[1]d:int share%[1]d:double label%[1]d:string grade%[1]d:int", i))...)
	}
	return all
}

var trades = &dataset{"trades", "csv",
	columns("id:int price:decimal(12,2) fee:decimal(18,6) latitude:double longitude:double score:double"),
	func(s *source, i int) string {
		return fmt.Sprintf("%d,%.2f,%.6f,%.6f,%.6f,%v\n", i, s.ExpFloat64()*500, s.Float64()*10, s.Float64()*180-90, s.Float64()*360-180, s.NormFloat64())
	}}

var articles = &dataset{"articles", "csv", columns("id:int title:string body:string"), func(s *source, i int) string {
	return fmt.Sprintf("%d,\"%s\",\"%s\"\n", i, s.text(6, ", "), s.text(200+int(s.ExpFloat64()*600), ", ", ". ", ".\n", ` ""`))
}}

var activity = &dataset{"events", "jsonl",
	columns("id:string at:timestamp actor.id:int actor.name:string actor.geo.city:string actor.geo.latitude:double request.path:string request.status:int request.cached:bool"),
	func(s *source, _ int) string {
		return fmt.Sprintf(`{"id":"%s","at":"%s","actor":{"id":%d,"name":"%s","geo":{"city":"%s","latitude":%.4f}},"tags":["%s","%s"],`+
			`"request":{"path":"/%s/%s","status":%d,"cached":%t,"hops":[{"ms":%d},{"ms":%d}]}}`+"\n",
			s.id(16), s.moment(2024, 365).Format(time.DateTime), s.Intn(1e6), s.name(), s.name(), s.Float64()*90, s.word(), s.word(),
			s.word(), s.word(), 200+100*s.Intn(4), s.Intn(2) == 0, s.Intn(900), s.Intn(900))
	}}

var messages = &dataset{"messages", "csv", columns("id:int sender:string city:string message:string"), func(s *source, i int) string {
	script := func(first rune, text string) string {
		return strings.Map(func(r rune) rune {
			if r < 'a' || r > 'z' {
				return r
			}
			return first + r - 'a'
		}, text)
	}
	first := []rune{'а', 'ぁ', '一', 'à'}[s.Intn(4)]
	return fmt.Sprintf("%d,%s,%s,%s\n", i, script('а', s.name()), script('一', s.word()), script(first, s.text(5+s.Intn(20), " 🙂 ", "。")))
}}

var logs = &dataset{"logs", "text", columns("line:string"), func(s *source, i int) string {
	at := time.Date(2024, 1, 1, 0, 0, i/10, 0, time.UTC).Format(time.RFC3339)
	return fmt.Sprintf("%s 10.%d.%d.%d \"GET /%s/%s\" %d %s\n", at, s.Intn(4), s.Intn(256), s.Intn(256), s.word(), s.word(), s.Intn(90000), s.text(6, ", "))
}}
