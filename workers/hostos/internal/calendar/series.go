package calendar

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-ical"
)

// A reader turns the properties of an object into moments.
type reader struct {
	object *object
	zone   *time.Location // of times that name none
}

func (r reader) moments(c *component, name string) (all []moment, err error) {
	for _, prop := range c.all(name) {
		tzid := prop.param(ical.ParamTimezoneID)
		for item := range strings.SplitSeq(prop.value(), ",") {
			m, err := parseStored(item, r.zone)
			if err == nil && m.form == floating && tzid != "" && r.object != nil {
				m.form = zoned
				m.zone, err = r.object.zone(tzid)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, m)
		}
	}
	return all, nil
}

func (r reader) moment(c *component, name string) (moment, error) {
	all, err := r.moments(c, name)
	if len(all) != 1 {
		return moment{}, cmp.Or(err, fmt.Errorf("it needs one %s and has %d", name, len(all)))
	}
	return all[0], nil
}

// A series is the components that share a UID. Most often that is one.
type series struct {
	reader
	uid string
	// shared says that another series has the same UID, as an invitation and its update do,
	// and twin that one in the same object does.
	shared, twin bool
	// privateCopy says that a series with this UID is private, whose texts this one may repeat.
	privateCopy bool
	// master is nil for a person who was invited to single occurrences only.
	master *component
	// overrides each replace the occurrence that their RECURRENCE-ID names.
	overrides []*component
	// err says why one of the components cannot be read.
	err error
}

func (o *object) series(k kind, zone *time.Location) (all []*series) {
	byUID := map[string]*series{}
	for _, c := range o.parts {
		if c.name != k.component {
			continue
		}
		uid, isMaster := value(c, ical.PropUID), !c.has(ical.PropRecurrenceID)
		s := byUID[uid]
		if s == nil || isMaster && s.master != nil { // a reused UID must not hide an entry
			if s != nil {
				s.twin = true
			}
			s = &series{reader: reader{o, zone}, uid: uid, twin: s != nil}
			byUID[uid], all = s, append(all, s)
		}
		s.err = cmp.Or(s.err, c.err)
		if isMaster {
			s.master = c
		} else {
			s.overrides = append(s.overrides, c)
		}
	}
	return all
}

// newSeries returns a blank entry in an object of its own.
func newSeries(k kind, zone *time.Location) *series {
	master, uid := &component{name: k.component}, strings.ToLower(rand.Text())
	setValue(master, ical.PropUID, uid)
	setValue(master, ical.PropCreated, now())
	setValue(master, ical.PropDateTimeStamp, now())
	head := "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Speedwave//os worker//EN\r\n"
	o := &object{parts: []*component{{source: head}, master, {source: "END:VCALENDAR\r\n"}}}
	return &series{reader: reader{o, zone}, uid: uid, master: master}
}

// copyMark stands in an id between a UID that several series share and the hash that tells them apart.
const copyMark = "~copy-"

// id is the UID, if that is enough to find the series.
func (s *series) id() string {
	if s.shared {
		return s.copyID(s.twin)
	}
	return s.uid
}

// copyID hashes the name of the file or resource. byContent adds the series' content, for copies within one file:
// their positions would not do, since deleting one gives its position to the next.
func (s *series) copyID(byContent bool) string {
	place := sha256.New()
	place.Write([]byte(s.object.name))
	if byContent {
		place.Write(encode(s.components()...))
	}
	return s.uid + copyMark + strings.ToLower(base32.StdEncoding.EncodeToString(place.Sum(nil)[:5]))
}

// answersTo reports whether id names s. An id with a [copyMark] stays valid after the other copies are deleted.
func (s *series) answersTo(id string) bool {
	return s.uid == id || strings.HasPrefix(id, s.uid+copyMark) && (id == s.copyID(false) || id == s.copyID(true))
}

// alone returns a calendar with only this series, and the zones that it may need.
func (s *series) alone() []byte {
	own := s.components()
	foreign := func(c *component) bool { return c.isEntry() && !slices.Contains(own, c) }
	return encode(slices.DeleteFunc(slices.Clone(s.object.parts), foreign)...)
}

// components returns the master, if there is one, and the overrides.
func (s *series) components() []*component {
	if s.master == nil {
		return s.overrides
	}
	return append([]*component{s.master}, s.overrides...)
}

func (s *series) remove(components ...*component) {
	listed := func(c *component) bool { return slices.Contains(components, c) }
	s.object.parts = slices.DeleteFunc(s.object.parts, listed)
	s.overrides = slices.DeleteFunc(slices.Clone(s.overrides), listed)
}

func (s *series) setMoment(c *component, name string, m moment) {
	s.object.define(m)
	c.set(m.prop(name))
}

func now() string { return time.Now().UTC().Format(utcLayout) }

// revise marks c as newer than the copies that other programs hold.
func revise(c *component) {
	sequence, _ := strconv.Atoi(value(c, ical.PropSequence)) // 0 if absent
	setValue(c, ical.PropSequence, strconv.Itoa(sequence+1))
	setValue(c, ical.PropDateTimeStamp, now())
	setValue(c, ical.PropLastModified, now())
}
