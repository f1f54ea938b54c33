package detect_test

import (
	"testing"

	"speedwave/hub/pii"
)

func TestNamesInSentences(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"The draft went to «PERSON Margaret Okonedo» on Friday.",
		"Yesterday «PERSON Mark Brown» and «PERSON Will Henderson» met «PERSON Claude Fournier».",
		"«PERSON Ottilie K. Brandt», «PERSON J.R. Hartley» and «PERSON Anna K.» signed it.",
		"It is «PERSON Pieter van der Valk»'s, or «PERSON Siobhan O'Neill-McCarthy»’s.",
		"Dr. «PERSON Quillfeather» will see Mrs «PERSON Green» and Mr «PERSON King».",
		"Hi «PERSON Bob», please ask «PERSON Grace» first.\n\nRegards,\n\n«PERSON Oyelaran»\n",
		"«PERSON Abernathy» said so. My name is «PERSON Faith».",
		"New Customer «PERSON Anna Nowak» Software Engineer; «PERSON Jan Mazur» co tydzień",
		"Show me the issues of «PERSON Nowak».",
		"Copies go to «PERSON Susan», «PERSON Bill» and «PERSON Rose».",
		"To: «PERSON Fairbanks, Jennifer»",
		"assign it to «PERSON jan kowalski», not to «PERSON MARIA WIŚNIEWSKA»",
		"Przekaż «PERSON Pawłowi Dąbrowskiemu», że «PERSON Kasia» rozmawiała z «PERSON Małgorzatą Sroką-Bielecką».",
		"Wczoraj pani «PERSON Wrona» i mgr inż. «PERSON Lukasz Gorny» pytali o „«PERSON Annę Zając»”.",
		"Lista: «PERSON Kamińska Zofia»; «PERSON Jan Trzmiel»; «PERSON Radomir Przepiórkowski».",
		"Panie Dyrektorze, prezes «PERSON Sowa» prosi o kontakt.",
		"«PERSON Jose\u0301\u00a0Marti\u0301nez» wrote",
		`Call\n«PERSON Micha\u0142 Nowicki» today`,
		"+«PERSON Helen Carter» was added\n-«PERSON Helen Porter» was removed",
	)
}

func TestWhatLooksLikeANameStays(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"You are Claude Code, Anthropic's official CLI for Claude. Hi Claude, ask Gemini or Claude Sonnet.",
		"Jenkins runs Ruby and Julia jobs against Cassandra in Paris every April.",
		"Huffman coding, the Diffie-Hellman exchange, Monte Carlo and Joda-Time. Alice sends Bob a key.",
		"## Mark As Read\nMax Retries: 3\nGrant Access\nBill Of Materials\nWill Retry Later",
		"Apache License, Free Software Foundation, the Henry Ford Hospital, San Jose, Robert Bosch GmbH",
		"user.Anna = Maria(x); /home/Anna/notes; $Robert; AnnaNowak; ANNA_NOWAK; `Steve`; q8+Anna+Zk/Ewa",
		`months = ["Jan", "Feb"]; project = "Lucy"; Mon Jan 2; took 5 ms Total`,
		"Uniwersytet Warszawski, szkoła im. Adama Mickiewicza. Stan zamówienia. Pole Nazwisko. Don't ask.",
	)
}

func TestAddressesInSentences(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"Wyślij na «ADDRESS ul. Lipowa 4/12, 62-800 Kalisz», albo «ADDRESS al. gen. Józefa Hallera 118A m. 3».",
		"make(chan os.Signal, 1); io.CopyN(w, os.Stdin, 10); «ADDRESS os.Tysiąclecia 14»",
		"Biuro przy «ADDRESS ulicy 11 Listopada 9 lok. 2» i na «ADDRESS os. Tysiąclecia 14»; «ADDRESS ul.polna 3».",
		"«ADDRESS Plac Wolności 2»\n«ADDRESS 43-300 Bielsko-Biała»",
		"Dostawa: «ADDRESS Zalesie Górne 41, 05-540 Piaseczno» lub «ADDRESS Kąty 7», gm. Sośnie.",
		"Mieszka na «ADDRESS Brzozowej 8», dawniej we wsi «ADDRESS Olszanka 15»; «ADDRESS skrytka pocztowa 12».",
		"Lokal przy «ADDRESS Mickiewicza 12», potem «ADDRESS Piotrkowska 104/6» i «ADDRESS Leśna 3», Sopot.",
		"Adres do doręczeń: «ADDRESS Stare Babice 19»; «ADDRESS UL. DŁUGA 5 LOK. U2»; «ADDRESS Rynek 8».",
		"«ADDRESS ul. Bitwy Warszawskiej 1920 r. 7 B, klatka 2, m. 14» oraz «ADDRESS Aleje Ujazdowskie 6 / 8»",
		"Strona 1/2, Umowa 12/24, przy Windows 10, przy Ubuntu 22, adres Serwera 10.0.0.1, Arena 2/3",
		"She left «ADDRESS 221B Baker Street, London NW1 6XE» for «ADDRESS 40 W 57th St, Apt 4».",
		"Ship to «ADDRESS 18 Heron Landing, Fall River, MA 02720» or «ADDRESS P.O. Box 77».",
		"He lives at «ADDRESS 9 Coppice End» now.",
		"Mac OS X 10, 10-100 MB, 20-500 Requests, 2 Google drive links, step 3 is the Way, na ulicy jest 5 osób",
	)
}

func TestBirthDatesInSentences(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"born «BIRTH_DATE 3 May 1984», born in Leeds on «BIRTH_DATE March 3rd, 1984», DOB: «BIRTH_DATE 03/05/84»",
		"Her date of birth is «BIRTH_DATE 1984-05-03», and his birthday is the «BIRTH_DATE 1st of June».",
		"(ur. «BIRTH_DATE 7 października 1961» w Płocku), urodzona dnia «BIRTH_DATE 07.10.1961» r.",
		"data urodzenia (klienta): «BIRTH_DATE 7 X 1961»",
		" Birth: 2026-03-14 09:26:53\nborn in 1984. It shipped on 2026-03-14",
	)
}

func TestDocumentNumbersInSentences(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"seen: «NATIONAL_ID ABA300000», «NATIONAL_ID ABA 300000» and «NATIONAL_ID JG 10 37 59 A»",
		"passport no. «NATIONAL_ID 533380006», driver's licence «NATIONAL_ID MORGA753116SM9IJ»",
		"dowód osobisty seria «NATIONAL_ID XYZ nr 123456», nr prawa jazdy: «NATIONAL_ID 01234/05/1465»",
		"ABA400000, order ABA300000, KB5034441, QQ123456C, passport 0.7.0, passport: 2026-03-14, license 20260314",
	)
}

func TestADocumentNumberBeforeAListOfNumbers(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}), "«NATIONAL_ID ABA300000», tel. «PHONE 510 070 899»")
}
