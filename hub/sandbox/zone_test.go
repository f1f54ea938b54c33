package sandbox

import "testing"

// The wanted values are those of Node.js in the same zone.
func TestScriptsRunInTheGivenZone(t *testing.T) {
	pool := newTestPool(t)
	for _, c := range []struct{ zone, code, want string }{
		{"Europe/Warsaw", `[new Date(2027, 2, 27, 9), new Date("2027-03-29T09:00")]`, `["2027-03-27T08:00:00.000Z","2027-03-29T07:00:00.000Z"]`},
		{"Europe/Warsaw", `const d = new Date("2027-03-28T22:30Z"); [d.getDay(), d.getTimezoneOffset(), d.toLocaleString("en-GB")]`, `[1,-120,"29/03/2027, 00:30:00"]`},
		{"Europe/Warsaw", `new Date(0).toLocaleTimeString("en-GB", {timeZone: "UTC"})`, "00:00:00"},
		{"Asia/Tokyo", `Intl.DateTimeFormat().resolvedOptions().timeZone`, "Asia/Tokyo"},
		{"JST-9", `[new Date(0).getHours(), new Date(0).toLocaleTimeString("en-GB")]`, `[9,"09:00:00"]`},
		{"Europe/Warsaw", `[new Date(2027, 2, 28, 2, 30), new Date(2027, 9, 31, 2, 30), new Date(Date.parse("2027-10-31T02:30")), new Date("2027-10-31T02:30+01:00")]`,
			`["2027-03-28T01:30:00.000Z","2027-10-31T00:30:00.000Z","2027-10-31T00:30:00.000Z","2027-10-31T01:30:00.000Z"]`},
		{"Europe/London", `["2027-10-31T01:30", "2027-10-31T01:30Z", "Oct 31 2027 01:30 GMT+0000"].map((text) => new Date(text).getUTCHours())`, "[0,1,1]"},
		{"America/Santiago", `const d = new Date(2027, 8, 4); d.setDate(5); [d, new Date(2027, 8, 5), new Date("Sep 5, 2027")].map((d) => d.getDate())`, "[5,5,5]"},
		{"Europe/Warsaw", `class Day extends Date {}; const d = new Day(2027, 0), bad = new Date("x");
			[d instanceof Day, d instanceof Date, new Date().constructor === Date, typeof Date(), String(bad.setHours(1)), bad.setFullYear(2027) === +d]`, `[true,true,true,"string","NaN",true]`},
		{"", `new Date(2027, 2, 29, 9).toISOString()`, "2027-03-29T09:00:00.000Z"},
	} {
		output, failure := pool.Run(t.Context(), Script{Code: c.code, Surface: NewSurface(nil, c.zone)})
		if failure != nil || output.Text != c.want {
			t.Errorf("in %s, %s gives %s, %v", c.zone, c.code, output.Text, failure)
		}
	}
}
