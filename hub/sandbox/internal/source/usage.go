package source

// Usage tells a name that a script relies on from one whose presence it only
// tests. The first deserves an error that teaches; the second must be undefined.
type Usage struct {
	globals map[string]bool // undeclared names; false if tested or assigned
	members map[string]use
	// receivers are the names that methods are called on; true if one is awaited.
	receivers map[string]bool
	// testsAnyMember is set by a test such as typeof x[name].
	testsAnyMember bool

	// HasGenerators says that the script defines a generator function.
	HasGenerators bool
}

type use uint8

const (
	read use = 1 << iota
	tested
)

// NeedsGlobal reports whether the script reads a global of that name, and
// never tests or assigns it.
func (u *Usage) NeedsGlobal(name string) bool { return u.globals[name] }

// CallsMethodOf reports whether the script holds a call such as name.f().
func (u *Usage) CallsMethodOf(name string) bool {
	_, ok := u.receivers[name]
	return ok
}

// AwaitsMethodOf reports whether it awaits such a call, as it would a service's.
func (u *Usage) AwaitsMethodOf(name string) bool { return u.receivers[name] }

// TestsMember reports whether the script may be asking if a property exists.
func (u *Usage) TestsMember(name string) bool {
	return u.members[name]&tested != 0 || u.testsAnyMember && u.members[name] == 0
}
