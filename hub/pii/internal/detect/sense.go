package detect

import (
	"strings"
)

// A sense is what a key or a heading says about the value under it.
type sense uint8

const (
	noSense sense = iota

	// Places for a name, from the least sure to the surest.
	perhapsName // "billing_name"
	likelyName  // "name" beside "phone"
	somebody    // "author", which a team or a program can be too
	account     // "login"
	ownName     // "first_name"

	postal // "address", which a server has too
	street
	postcode
	birth
	document // "passport"

	// These tell only of the record that they stand in.
	mailbox // "email"
	trait   // "phone", which a firm has too
	thing   // "project"
	subject // "field", whose value is the key of the "value" beside it

	// These take their meaning from their record.
	anyName     // "name"
	namePart    // "first"
	addressPart // "line1"
	datePart    // "year"
	party       // "from", of a message or of a change
	anyValue    // "value", and what only wraps one, such as "nodes"
)

// vocabulary has the last words of keys, in lower case, without accents, and joined. A plural in -s needs no entry.
var vocabulary = byMeaning(map[sense]string{
	somebody: `author coauthor assignee assigned assignedto reporter creator owner user member person people
		customer client contact employee manager supervisor lead reviewer approver committer commit tagger pusher
		contributor collaborator maintainer watcher follower subscriber participant attendee organizer organiser
		requester requestor submitter sender recipient receiver replyto cc bcc actor editor updater uploader
		commenter caller agent buyer seller payer payee holder cardholder beneficiary patient doctor student
		teacher guest passenger driver tenant technician resident applicant candidate signer signatory speaker
		spouse mother father guardian nextofkin responsible staff rep representative reportsto billto shipto attn
		who by cn autor autora autorzy wlasciciel wlasciciela uzytkownik uzytkownicy klient klienta klienci
		pracownik pracownika pracownicy osoba osoby kontakt przypisany przypisanydo przypisanedo zglaszajacy
		odpowiedzialny opiekun kierownik przelozony wykonawca nadawca nadawcy odbiorca odbiorcy adresat nabywca
		kupujacy zamawiajacy pacjent pacjenta lekarz uczen uczestnik najemca lokator prowadzacy zatwierdzil
		kierowca kandydat obserwatorzy przez dw udw`,
	account: `login username nick nickname handle screenname nazwauzytkownika`,
	ownName: `firstname lastname middlename givenname familyname surname forename maidenname birthname fname
		lname imie imiona nazwisko`,
	likelyName:  `fullname realname legalname preferredname`,
	perhapsName: `sortname`,
	postal:      `address addresses addr adr adres zamieszkania zameldowania residence`,
	street:      `street streetname streetaddress streetandnumber addressline housenumber ulica nrdomu numerdomu`,
	postcode:    `postcode postalcode zip zipcode kodpocztowy`,
	birth: `dob birthdt birthdate birthday bday ofbirth birthyear born bornon bornat urodzenia ur urodzony
		urodzona urodziny`,
	document: `passport nationalid nationalidentity nationalidentification nationalinsurance nino ninumber
		idcard identitycard identitydocument idnumber personalid governmentid citizenid residencepermit
		drivinglicence drivinglicense driverslicense driverslicence driverlicense driverlicence socialinsurance
		nhs aadhaar cpf dni bsn paszport paszportu dowodosobisty dowoduosobistego nrdowodu numerdowodu tozsamosci
		prawojazdy prawajazdy`,
	mailbox: `email mail emailaddress`,
	trait:   `phone mobile telefon avatar avatarurl photo gender jobtitle`,
	thing: `project status state priority tracker category tag milestone version group team organization
		organisation org company brand product repository repo namespace branch file package job role channel app
		application service country city language projekt projektu firma firmy produktu orderby sortby sortedby
		groupby poweredby useragent labels`,
	subject:     `key label field fieldname type kind object typename attribute question pole`,
	anyName:     `name displayname nazwa`,
	namePart:    `first last middle given family full`,
	addressPart: `line formatted`,
	datePart:    `day month year date`,
	party:       `from to od do`,
	anyValue: `value oldvalue newvalue displayvalue fromstring tostring old new previous current before after
		answer wartosc number home work primary data node edge item result profile attributes properties`,
})

// senseOf judges a key in any naming style by its last words: "author_name" is a person's, "author_id" is not.
func senseOf(key string) sense {
	if len(key) < len("by") {
		return noSense
	}
	return senses.of(key[max(0, len(key)-LongestKey):], senseOfKey)
}

var senses memo[sense]

func senseOfKey(key string) sense {
	key = nestedEscapes.Decode(key)
	if strings.HasSuffix(key, ")") {
		key, _, _ = strings.Cut(key, "(") // "Born (dd/mm/yyyy)"
	}
	return senseOfWords(wordsOfKey(key))
}

func senseOfWords(words []string) sense {
	if len(words) == 0 {
		return noSense
	}
	for n := min(len(words), 3); n > 0; n-- {
		phrase, rest := strings.Join(words[len(words)-n:], ""), words[:len(words)-n]
		meaning, known := vocabulary[phrase]
		if !known {
			meaning = vocabulary[strings.TrimSuffix(phrase, "s")]
		}
		if head, ok := strings.CutSuffix(phrase, "name"); ok && n == 1 && !known && vocabulary[head] == somebody {
			return somebody
		}
		if meaning != noSense && len(rest) > 0 {
			return meaning.after(senseOfWords(rest))
		} else if meaning != noSense {
			return meaning
		}
	}
	switch {
	case isOneOf(words[len(words)-1], "no", "nr", "num", "c", "normalized", "info", "details", "list"): // Birthday__c
		return senseOfWords(words[:len(words)-1])
	case isOneOf(words[0], "imie", "nazwisko", "adres", "ulica", "osoba"): // Polish puts the noun first
		return vocabulary[words[0]]
	}
	return noSense
}

// after returns what the last word of a key means after the words before it.
func (k sense) after(head sense) sense {
	switch {
	case k == likelyName && head == somebody:
		return somebody
	case k == party && head == noSense, k == subject:
		return noSense
	case k >= anyName:
		return k.within(&record{parent: head, subject: head})
	}
	return k
}

// within returns what a key that takes its meaning from its record means in r.
func (k sense) within(r *record) sense {
	ofPerson := r.parent == somebody || r.parent == account || r.parent == mailbox || r.parent == party
	switch {
	case k == anyValue, k == party && r.subject > noSense && r.subject < mailbox:
		return r.subject
	case k == party:
		return perhapsName
	case k == anyName && (r.parent == thing || r.subject == thing && !ofPerson):
		return thing
	case k == anyName && (ofPerson || r.subject == somebody || r.has(mailbox, account, ownName, birth, document)):
		return somebody
	case k == anyName && (r.parent == postal || r.has(trait, postal, street)):
		return likelyName
	case k == anyName:
		return perhapsName
	case k == namePart && (ofPerson || r.parent == anyName):
		return ownName
	case k == addressPart && (r.parent == postal || r.parent == street || r.has(postcode)):
		return street
	case k == datePart && r.parent == birth:
		return birth
	}
	return noSense
}
