package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"strconv"
	"time"
	"unicode/utf8"

	"speedwave/hub/text"
)

const (
	formatVersion = 1
	timeLayout    = "2006-01-02T15:04:05.000000Z"

	maxCode   = 64 << 10
	maxParams = 16 << 10
	// cutParams is how much of parameters past maxParams is kept.
	cutParams = 4 << 10
	maxText   = 1 << 10
	// maxContent is in characters.
	maxContent = 128 << 10
	// maxLine is more than any record needs, even with every byte escaped.
	maxLine = 1 << 20
)

// Link is the part of a line that places it in the chain.
type Link struct {
	Version int       `json:"v"`
	Time    time.Time `json:"ts"`
	Seq     uint64    `json:"seq"`
	Prev    string    `json:"prev"`
}

// bound cuts what others wrote, so that the record fits into a line.
func (r *Record) bound() {
	for _, s := range []*string{&r.Service, &r.Method, &r.Client, &r.By, &r.Reason, &r.Path, &r.Message, &r.Category,
		&r.Account, &r.Host, &r.Model, &r.Subject} {
		*s = text.Shorten(*s, maxText)
	}
	if len(r.Detail) > maxCode {
		r.Detail, r.Cut = cut([]byte(r.Detail), maxCode)
	}
	if len(r.Code) > maxCode {
		r.Code, r.Cut = cut([]byte(r.Code), maxCode)
	}
	if r.Event == EventCall || r.Event == EventDenied || len(r.Params) > 0 {
		var whole *Digest
		r.Params, whole = boundedParams(r.Params)
		r.Cut = cmp.Or(r.Cut, whole)
	}
}

// Digest stands for text that is not recorded in full.
type Digest struct {
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// firstPart is the params of a call whose parameters were cut.
type firstPart struct {
	Text string `json:"first_part"`
}

// cut returns at most keep bytes of whole, without splitting a character, and the digest of all of it.
func cut(whole []byte, keep int) (string, *Digest) {
	keep = min(keep, len(whole))
	for keep > 0 && keep < len(whole) && !utf8.RuneStart(whole[keep]) {
		keep--
	}
	sum := sha256.Sum256(whole)
	return string(whole[:keep]), &Digest{Bytes: int64(len(whole)), SHA256: hex.EncodeToString(sum[:])}
}

// boundedParams returns JSON of bounded size, whatever it is given: no call
// should fail, or go unrecorded, for the shape of its parameters.
func boundedParams(params []byte) (json.RawMessage, *Digest) {
	if len(params) == 0 {
		return json.RawMessage("{}"), nil
	}
	if len(params) <= maxParams && utf8.Valid(params) && json.Valid(params) {
		return params, nil
	}
	start, whole := cut(params, cutParams)
	part, _ := json.Marshal(firstPart{start}) // a string always encodes
	return part, whole
}

// appendLine adds the encoded fields to buf as the line that follows at. All calls wait for it, so it does without fmt.
func appendLine(buf []byte, at position, now time.Time, encoded []byte) ([]byte, position) {
	start := len(buf)
	buf = strconv.AppendInt(append(buf, `{"v":`...), formatVersion, 10)
	buf = now.UTC().AppendFormat(append(buf, `,"ts":"`...), timeLayout)
	buf = strconv.AppendUint(append(buf, `","seq":`...), at.Seq+1, 10)
	buf = append(append(buf, ','), encoded[1:len(encoded)-1]...)
	buf = append(append(append(buf, `,"prev":"`...), at.prev()...), '"')
	buf = appendChecksum(buf, buf[start:])
	return append(buf, '\n'), positionOf(at.Seq+1, buf[start:])
}

const checksumLen = len(`,"crc":"00000000"}`)

// appendChecksum ends a line. The chain alone cannot tell an edited record from
// an edited link to it, and says nothing about the newest record.
func appendChecksum(buf, body []byte) []byte {
	sum := binary.BigEndian.AppendUint32(make([]byte, 0, 4), crc32.ChecksumIEEE(body))
	return append(hex.AppendEncode(append(buf, `,"crc":"`...), sum), `"}`...)
}

// intact reports whether a line matches its own checksum.
func intact(line []byte) bool {
	body := len(line) - checksumLen
	return body > 0 && bytes.Equal(line[body:], appendChecksum(nil, line[:body]))
}
