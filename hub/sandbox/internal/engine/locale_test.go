package engine

import (
	"strconv"
	"strings"
	"testing"
)

func TestEveryLocaleIsOffered(t *testing.T) {
	// As Node.js prints them, with version 48 of the CLDR.
	want := map[string]string{
		"cs-CZ": "1\u00a0234\u00a0567,5 | 4. března 2026",
		"da-DK": "1.234.567,5 | 4. marts 2026",
		"de-CH": "1'234'567.5 | 4. März 2026",
		"de-DE": "1.234.567,5 | 4. März 2026",
		"en-AU": "1,234,567.5 | 4 March 2026",
		"en-CA": "1,234,567.5 | March 4, 2026",
		"en-GB": "1,234,567.5 | 4 March 2026",
		"en-IE": "1,234,567.5 | 4 March 2026",
		"en-IN": "12,34,567.5 | 4 March 2026",
		"en-NZ": "1,234,567.5 | 4 March 2026",
		"en-US": "1,234,567.5 | March 4, 2026",
		"es-ES": "1.234.567,5 | 4 de marzo de 2026",
		"es-MX": "1,234,567.5 | 4 de marzo de 2026",
		"fi-FI": "1\u00a0234\u00a0567,5 | 4. maaliskuuta 2026",
		"fr-CA": "1\u00a0234\u00a0567,5 | 4 mars 2026",
		"fr-FR": "1\u202f234\u202f567,5 | 4 mars 2026",
		"it-IT": "1.234.567,5 | 4 marzo 2026",
		"ja-JP": "1,234,567.5 | 2026年3月4日",
		"ko-KR": "1,234,567.5 | 2026년 3월 4일",
		"nb-NO": "1\u00a0234\u00a0567,5 | 4. mars 2026",
		"nl-NL": "1.234.567,5 | 4 maart 2026",
		"pl-PL": "1\u00a0234\u00a0567,5 | 4 marca 2026",
		"pt-BR": "1.234.567,5 | 4 de março de 2026",
		"pt-PT": "1\u00a0234\u00a0567,5 | 4 de março de 2026",
		"ru-RU": "1\u00a0234\u00a0567,5 | 4 марта 2026 г.",
		"sv-SE": "1\u00a0234\u00a0567,5 | 4 mars 2026",
		"tr-TR": "1.234.567,5 | 4 Mart 2026",
		"uk-UA": "1\u00a0234\u00a0567,5 | 4 березня 2026 р.",
		"zh-CN": "1,234,567.5 | 2026年3月4日",
		"zh-TW": "1,234,567.5 | 2026年3月4日",
	}
	entries, err := files.ReadDir("lib/locales")
	if err != nil || len(entries) != len(want) {
		t.Fatalf("%d locales, want %d: %v", len(entries), len(want), err)
	}
	hub := serve(t)
	for _, entry := range entries {
		tag := strings.TrimSuffix(entry.Name(), ".json")
		hub.start(`const tag = ` + strconv.Quote(tag) + `, day = new Date("2026-03-04");
			(1234567.5).toLocaleString(tag) + " | " + day.toLocaleDateString(tag, { dateStyle: "long", timeZone: "UTC" })`)
		if got := string(hub.next().Body); got != want[tag] {
			t.Errorf("%s: got %q, want %q", tag, got, want[tag])
		}
	}
}
