package gate

import (
	"errors"
	"fmt"
	"testing"

	"speedwave/audit"
)

func TestEachHostIsRecordedOnceAndTheirNumberIsBounded(t *testing.T) {
	var written []audit.Record
	failure := errors.New("the disk is full")
	r := recorder{write: func(records ...audit.Record) error {
		if failure == nil {
			written = append(written, records...)
		}
		return failure
	}}
	if r.note(audit.EventReached, "crm", "0.example:443", "") == nil {
		t.Error("a host is reached without a record")
	}
	failure = nil
	for i := range 2 * (maxRecords + 10) {
		_ = r.note(audit.EventReached, "crm", fmt.Sprint(i/2, ".example:443"), "")
	}
	_ = r.note(audit.EventRefused, "wiki", "0.example:443", "not listed")
	if len(written) != maxRecords+2 || written[0].Host != "0.example:443" || written[maxRecords].Host != "*" || written[maxRecords+1].Service != "wiki" {
		t.Errorf("%d records, ending in %+v", len(written), written[len(written)-2:])
	}
}
