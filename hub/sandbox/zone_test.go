package sandbox

import "testing"

// The wanted values are those of Node.js in the same zone.
func TestScriptsRunInTheGivenZone(t *testing.T) {
	pool := newTestPool(t, Options{})
	for _, c := range []struct{ zone, code, want string }{
		{"Europe/Warsaw", `[new Date(2027, 2, 27, 9), new Date("2027-03-29T09:00")]`, `["2027-03-27T08:00:00.000Z","2027-03-29T07:00:00.000Z"]`},
		{"Europe/Warsaw", `const d = new Date("2027-03-28T22:30Z"); [d.getDay(), d.getTimezoneOffset(), d.toLocaleString("en-GB")]`, `[1,-120,"29/03/2027, 00:30:00"]`},
		{"Europe/Warsaw", `new Date(0).toLocaleTimeString("en-GB", {timeZone: "UTC"})`, "00:00:00"},
		{"Asia/Tokyo", `Intl.DateTimeFormat().resolvedOptions().timeZone`, "Asia/Tokyo"},
		{"JST-9", `[new Date(0).getHours(), new Date(0).toLocaleTimeString("en-GB")]`, `[9,"09:00:00"]`},
		{"", `new Date(2027, 2, 29, 9).toISOString()`, "2027-03-29T09:00:00.000Z"},
	} {
		output, failure := pool.Run(t.Context(), Script{Code: c.code, Surface: NewSurface(nil, c.zone)})
		if failure != nil || output.Text != c.want {
			t.Errorf("in %s, %s gives %s, %v", c.zone, c.code, output.Text, failure)
		}
	}
}
