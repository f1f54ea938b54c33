package detect_test

import (
	"strings"
	"testing"

	"speedwave/hub/pii"
	"speedwave/hub/pii/internal/detect"
)

func TestEmail(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"Write to «EMAIL kim@example.com».",
		"«PERSON Kim» <«EMAIL Kim.O+tag@Mail.Example.CO.UK»>, mailto:«EMAIL b_2@example.org»?subject=x",
		"«EMAIL sean.o'brien@example.ie», b'«EMAIL kim@example.com»', '«EMAIL d@example.com»'",
		"«EMAIL żaneta.łęcka@przykład.pl» 请联系«EMAIL kim@example.com»谢谢",
		"+«EMAIL kim@example.com»\n-«EMAIL lee@example.com»-old ...«EMAIL 510070899@sms.example.com»",
		"«EMAIL kim@163.com», «EMAIL kim@example.xn--p1ai»",
		"git@example.com:a/b.git ssh://deploy@example.com/repo deploy@example.com:/srv",
		"icon@2x.png pkg@1.2.3-beta.rc mod@v1.2.3.zip @scope/name@latest getty@tty1.service x@w.transpose()",
		"po/en@quot.header catalog/systemd.be@latin.catalog http://kim@[@127.0.0.1/ /users/«EMAIL kim@example.travel»/posts",
		"+@pytest.mark.slow root@localhost",
	)
}

func TestCards(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"«CARD 4111111111111111», «CARD 4111 1111 1111 1111» and «CARD 5555-5555-5555-4444».",
		"«CARD 3782 822463 10005»; «CARD 30569309025904»; «CARD 2223003122003222»",
		"«CARD 4111 1111 1111 1111» 12/28 123",
		"row 7 «CARD 4111111111111111» «CARD 5555555555554444» 2026",
		"card «CARD 4111 1111 1111 1111» «CARD 5555 5555 5555 4444»",
		"(«CARD 4111\u00a01111\u00a01111\u00a01111»)",
		"my card is «CARD 4222222222222», numer karty: «CARD 675964982648»",
		"GET /cards/«CARD 4111111111111111»/limits",
		"paid 4222222222222, card 4111111111111112",
		"0.4111111111111111 a4111111111111111 4111111111111111f build 4111111111111111 trace_id=4111111111111111",
		"card seen at 1735689600006",
		"0000 4111 1111 1111 1111 0000",
	)
}

func TestAccounts(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"«IBAN GB82WEST12345698765432», «IBAN DE89 3704 0044 0532 0130 00» 12 EUR",
		"«IBAN gb82 west 1234 5698 7654 32» «IBAN PL61-1090-1014-0000-0712-1981-2874» «IBAN NO9386011117947»",
		"konto «IBAN 61 1090 1014 0000 0712 1981 2874», «IBAN 61109010140000071219812874»",
		"GB83WEST12345698765432 GB82WEST123456987654321 PL62 1090 1014 0000 0712 1981 2874",
	)
}

func TestNationalNumbers(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"PESEL: «PESEL 44051401359», pesel_«PESEL 44051401359», nr PESEL «PESEL 440514 01359»",
		"Nowak;Jan;«PESEL 44051401359»;Gdańsk",
		"PESEL 44051401358\nruns/44051401359, job 44051401359",
		"NIP «NIP 1234563218», PL«NIP 1234563218», NIP:«NIP 123 456 32 18»",
		"tax_id: «NIP 1234563218»\nSprzedawca «NIP 123-456-32-18»",
		"1234563218\nZAM-123-456-32-18\nNIP 123-456-32-19",
		"«SSN 536-90-4399»\nSSN «SSN 536904399»\nsocial security no. «SSN 536 90 4399»",
		"536904399 000-12-3456 666-12-3456 AB-536-90-4399 order 536-90-4399",
	)
}

func TestPhones(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"«PHONE +48 510 070 899», «PHONE +44 (0)20 7946 0958», «PHONE +14155550100», «PHONE (+48) 510-070-899».",
		"«PHONE (510)3041234» «PHONE (510) 304-1234»; «PHONE 510-304-1234»; «PHONE 1-800-555-0100»; «PHONE 510.304.1234x12»",
		"«PHONE 020 7946 0958», «PHONE 06 12 34 56 78», «PHONE 0048 510 070 899», «PHONE 07700 900123»",
		"(«PHONE +49 30 901820»), («PHONE 510-304-1234»)",
		"tel. «PHONE 510 070 899», «PHONE 510070898» lub «PHONE 22 123 45 67»",
		"Phone:\n«PHONE 780 6326»\nTelefon: «PHONE 030/9018200»\nmobileNumber=«PHONE 510070899»",
		"Phones:\n«PHONE 510 070 899»\n«PHONE 510 070 898»",
		"Call me at «PHONE 5103041234» or text «PHONE 9472 7916»",
		"«PHONE 781 1704» office\n«PHONE 28-64-66-98»-Fax",
		"x?node-id=2006-14129, 1 200 000 mobile users, 510 070 899 zł",
		"phone verified 1735689600\nphone: none, total 510070899\ncall 1735689600",
		"phone call on 2026-03-14 09:26:53 from 192.168.100.200, call took 1234.5678",
		"1.0.0+20260314092653 10:00+0200\n+1735689600\n+2026-03-14\n+1 2 3 4 5 6 7 8 9 10 11",
		"sleep(1000) 200 3000; 01 02 03 04 05; ISBN 978-3-16-148410-0",
	)
}

func TestLessUsualSpellingsOfNumbers(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"NIP «NIP 123.456.32.18»", "N.I.P. «NIP 1234563218»", "NIP PL-«NIP 1234563218»", "PESEL «PESEL 44.05.14.01359»", "«PERSON Jan Nowak», «PESEL 440514 01359»",
		"«CARD 4111.1111.1111.1111»", "«CARD 4111 1111 1111 1111 003»", "«CARD 2200000000000004»",
		"SS# «SSN 536904399»", "ID «SSN 536-90-4399»",
		"My number is «PHONE 510 070 899»", "mój numer to «PHONE 510070899»", "numer kontaktowy «PHONE 510070899»",
	)
}

func TestTheNearestWordsSayWhatANumberIs(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"Charge the order to «CARD 4111111111111111»", "faktura na «NIP 123-456-32-18»", "Numer umowy, PESEL «PESEL 44051401359»",
		"card used for the transaction: «CARD 4111111111111111»", "Telefon do zgłoszenia: «PHONE 510 070 899»", "phone order 510070899",
		"Stroną umowy jest «NIP 123-456-32-18»", "Numer umowy: 123-456-32-18", "nationalId: «PESEL 44051401359»", "NIP "+strings.Repeat("_", 90)+" «NIP 1234563218»",
		"M: «PHONE 510 070 899» | t. «PHONE 22 123 45 67»", "tar -t. 510 070 899", "read 44051401359 bytes", "message 1234-5678-9012",
		"Numer przesyłki: 44051401359", "S/N 4111111111111111", "Part number 510-304-1234", "Nr polisy 123-456-32-18", "my order number is 510 070 899",
		"Telefon z dostawy MAG-5339795", "karta towaru KAT/675964982648", "TEL-«PHONE 5339795»",
		"tel. czynny 8.00-16.00", "call at 10.30 - 11.45", "librtmp1_2.4+20151223.gitfa8646d",
	)
}

func TestPhonesInTickets(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"Klient dzwonił z numeru «PHONE 510070899»", "prosi o oddzwonienie na «PHONE 510 070 899»", "Można się ze mną skontaktować pod «PHONE 510 070 899»",
		"Proszę dzwonić na «PHONE 510070899»", "nr komorki: «PHONE 510070899»", "☎️ «PHONE 510 070 899» 📞 «PHONE 510070898»",
		"Kontakt: «PERSON Jan Łęcki», «PHONE 510 070 899»", "tel. «PHONE 510 070 899» (Jan), «PHONE 510 070 898» («PERSON Anna»)",
		"Callback number: «PHONE 4155550132»", "Contact number: «PHONE 4155550132»", "Best number to reach you: «PHONE 4155550132»",
		"callback 1735689600", "Kontakt: brak danych, 510 070 899", "Kontakt: «PERSON Jan Nowak», 510070899", "dzwonił w sprawie faktury 510070899",
	)
}

func TestRowsOfNumbersAreNotIdentifiers(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"00008860  48 83 c3 01 48 3b 1d 85  ce 01 00 48 89 85 c8 00", "4cf1:\t8b 05 59 08 02 00    \tmov", "ff 07 02 00 48 89 da",
		"000000f0  00 40 00 00 00 00 00 00  00 40 00 00 00 00 00 00", "000b440 48d1 f289 894c 48de 4111 1111 1111 1111",
		"intr 7 611 0 90 101 40 0 0 0 7 121 98 128 74 3", "intr 611 0 90 101 40 0 0 0 7 121 98 128 74 3",
		"00000010  01 11 74 76 99 fb e5  40", "30 ad 05 03 21 55 52  |u...|", "|Ph.3....|\n00000020  f4 8d", "2CC9 ; 675964982648", "0.61109010140000071219812874",
		"Add text/mathml\n\n1.12.0 / 2015-06-05", "llvm (1:15~++20220727091640+d778)",
		"au «PHONE 06 12 34 56 78» de 9h", "7 «IBAN 61 1090 1014 0000 0712 1981 2874» 100", "konto «IBAN 611 090 101 400 000 712 198 128 74»",
	)
}

func TestTheHeadingOfAColumnIsALabel(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"name,Phone number,balance,NIP\r\n\"«PERSON Nowak, Jan»\",«PHONE 510070899»,510070899,«NIP 1234563218»\r\nLee,,1,\r\nKim,\"«PHONE 510 070 898»\",1234563218,\r\n",
		"Export:\ntel;mail;ssn\n«PHONE 510070899»;«EMAIL kim@example.com»;«SSN 536904399»\n\n510070899;536904399",
		"| Who | Mobile | Calls |\n|---|---|---|\n| «PERSON Kim» | «PHONE 510070899» | 510070899 |",
		"phone_id\tcount\n510070899\t510070899",
	)
}

func TestAddressesWhenTheyAreOn(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}), "from 192.0.2.7")
	expect(t, newEngine(t, pii.Rules{Categories: map[string]string{"ip": "tokenize"}}),
		"from «IP 192.0.2.7»:8080, host:«IP 198.51.100.1». [«IP 2001:db8::1»]:443",
		"127.0.0.1 0.0.0.0 v1.2.3.4 1.2.3.4.5 999.1.1.1 dead::beef 09:26:53",
	)
}

func TestKeyFormats(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for prefix, shape := range detect.KeyShapes {
		expect(t, e,
			"use «API_KEY "+prefix+noise(shape.Alphabet, shape.Shortest)+"».",
			"use "+prefix+noise(shape.Alphabet, 8)+" or My"+strings.TrimPrefix(prefix, ".")+noise(shape.Alphabet, shape.Shortest))
	}
	jwt := "eyJ" + noise(alphanumerics, 17) + ".eyJ" + noise(alphanumerics, 40) + "." + noise(alphanumerics, 43)
	opaque := noise(alphanumerics, 32)
	expect(t, e,
		"got «API_KEY "+jwt+"». password: «API_KEY "+jwt+"»",
		"https://«API_KEY ghp_"+noise(alphanumerics, 36)+"»@example.com/a.git",
		"curl -H 'Authorization: Bearer «API_KEY "+opaque+"»'",
		"bot «API_KEY 1234567890:AA"+opaque+"-», https://example.com/bot«API_KEY 87654321:AA"+opaque+"x»/getMe",
		"at 12:AA"+opaque+"x, 1234567890:AA"+opaque+" or 1234567890:AA"+opaque+"xy",
		"Authorization: Basic «API_KEY a2ltOnNlY3JldA==»",
		"Cookie: «SENSITIVE_FIELD session="+opaque+"; theme=dark»\nAccept: */*",
		"Authorization: Bearer $TOKEN, a Bearer authentication-scheme, sk-ant-your-key-goes-in-this-place, eyJ"+opaque,
	)
}

func TestPrivateKeys(t *testing.T) {
	begin, end := armour("BEGIN", "RSA PRIVATE"), armour("END", "RSA PRIVATE")
	first, second := noise(alphanumerics+"+/", 64), noise(alphanumerics+"+/", 60)
	block := strings.Join([]string{begin, first, second, "QUJD", end}, "\n")
	expect(t, newEngine(t, pii.Rules{}),
		"key:\n«API_KEY "+block+"»\nnext",
		"«API_KEY "+strings.ReplaceAll(block, "\n", "\r\n  ")+"»",
		`{"pem":"«API_KEY `+strings.ReplaceAll(block, "\n", `\n`)+`»\n"}`,
		"«API_KEY "+begin+"\n"+first+"»\n(cut short)",
		"1\t"+begin+"\n2\t«API_KEY "+first+"»\n3\t«API_KEY QQ==»\n4\t"+end,
		begin+"\nProc-Type: 4,ENCRYPTED\n\n«API_KEY "+first+"\n"+end+"»",
		`const header, footer = "`+begin+`", "`+end+`"`,
		armour("BEGIN", "PUBLIC")+"\n"+first+"\n"+armour("END", "PUBLIC"),
	)
}

func TestSecretFields(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, text := range []string{
		`password: '«tr0ub4dor»'`, `{password: "«correct horse»", user: "kim"}`, "secret := `«abc»`",
		`"db_password" : "«a\"b»",`, `{\"password\":\"«a\\\"b»\"}`, `'passwd' => '«abc»'`, `env["API_KEY"] = "«abc»"`,
		`password: str = "«abc»"`, `var password string = "«abc»"`, `if password == "«abc»" {`, `clientSecret = b'«abc»'`,
		"DB_PASSWORD=«postgres»", "export PGPASSWORD=«p@ss.word!» && psql", "SECRET_KEY_BASE=«abcdef»\r\n", "GITHUB_TOKEN=«abc123def»",
		"db:\n  password: «postgres»\n  user: kim", "  12\t  POSTGRES_PASSWORD: «password»\n", "password = «letmein»\n", "spring.datasource.password=«letmein»",
		"my password: «hunter2» thanks", "Hasło: «Zaq12wsx»", "API key: «a1b2c3d4e5»", "the password is «Hunter2!».",
		"aws_secret_access_key = «" + noise(alphanumerics+"/", 40) + "»",
		"/login?user=kim&password=«p%20w»&next=1", "Server=db;Pwd=«abc»;Port=1", "host=db password=«letmein» dbname=app",
		"mysql --password=«abc» --user kim", "login --token «a1b2c3d4»", "<password>«abc»</password>",
		"- name: DB_PASSWORD\n  value: \"«abc»\"", "X-Api-Key: «a1b2c3d4»", "cvv: «123»", `password: "«$wordfish»"`,
		"password: «SuperSecret»\n", "password: «Letmein!»", "**Password:** «hunter2»", "**Password**: «hunter2»", "curl -u kim:«s3cret!» -X POST",
		"CREATE USER kim WITH PASSWORD '«abc»';", "alter role kim with password '«abc»'", "IDENTIFIED BY '«abc»'", "mysqldump -u root -p«letmein» app",
		"machine example.com login kim password «hunter2»", "  login kim\n  password «hunter2»\n", `#define WIFI_PASSWORD "«abc»"`, "ENV API_TOKEN «a1b2c3d4»",
		"MAPS_KEY=«" + noise(alphanumerics, 32) + "»", `setting_smtp_password: "«Hunter2»"`, `password: "«#abc123»"`, `password: "«TOP SECRET»"`,
		"API_KEY_MAPS=«" + noise(alphanumerics, 32) + "»", "  GITLAB_TOKEN_CI: '«" + noise(alphanumerics, 20) + "»'",
		`{token:t,password:"«abc»"}`, `token=login(password="«abc»")`,
		"postgres://kim:«p@ss%2Fw»@db.example.com:5432/app", "redis://:«abc»@cache", `https:\/\/kim:«abc»@example.com`,
	} {
		expect(t, e, strings.ReplaceAll(text, "«", "«SENSITIVE_FIELD "))
	}
}

func TestCodeAboutSecretsIsLeftAlone(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"password: string", "password?: string;", "  password: Option<String>,", "password: SecretStr", "secret: &str", "secret: bytes32",
		"token := next()", "token = lexer.next()", `token = "identifier"`, `token == "("`, "token = 1*<any CHAR>",
		"\tpassword = other\n", "Password: cfg.Password,", "Password: password,", "connect(password=password, user=user)", "    password=password\n",
		"self.password = password", "password = os.environ['DB_PASSWORD']", "apiKey: process.env.API_KEY", "password = args[1]", "secret = *flag",
		"password: ${DB_PASSWORD}", "PASSWORD=$PASSWORD", "password: '{{ vault_password }}'", "password: <your password>", `password: "********"`, `password = ""`,
		`log("password: " + p + "\n")`, `Printf("password=%s\n", p)`, `input("Password: ")`, `hidden ? "password" : "text"`,
		`const envToken = "GITHUB_TOKEN"`, "PWD=/home/kim", "--- PASS: TestLogin2 (0.00s)", "use --password to set it",
		"// password: the one that the user typed", "// secret: unused", "Invalid password: please try again.", "the password is incorrect",
		"author: kim1234, shipping: air2024, token_count: 1234567, max_tokens=100000, password_hint: 'a pet'",
		"def read(self, pwd=None):", "token = oauth2.Token{", "session[:pwd] = '1'", "user_pass = '%s:%s' % (a, b)", "CLIENT_AUTH = '1.3.6.1.5.5.7.3.2'",
		"password: Password", `password: "Enter your password"`, "lost_password: Zresetuj", "Hasło: Zmień je dziś", "docker run -u 1000:1000 app",
		`"@octokit/auth-token": "^6.0.0", "registry-auth-token": "3.3.2"`, `typeof secret === "object"`, "PASSWORD=$1", `Token: "#f8f8f2"`, `AccessToken: "YOUR STATIC TOKEN"`,
		"label_api_access_key: API-nyckel\n", `field_new_password: "Nova contrasenya"`, "field_new_password: 新密码\n",
		"mysql -u root -p app", "mysql -p$PASSWORD", "docker run --name mysql -p3306:3306", "mysql app && mkdir -pv a", "the login form password field",
		"#define ERR_BAD_PASSWORD 1326", "#define ERR_PASSWORD 0x52", "CACHE_KEY=build-linux-amd64-2026-03-14", "SORT_KEY=created_at",
		"API_KEY_ID="+noise(alphanumerics, 32), "GIT_COMMIT_MAIN="+noise(hexadecimals, 40), "TOKEN_TTL=3600s", "PASSWORD_HASHER=argon2id",
		"nextPageToken: 'CiAKGjBpNDd2Nmp2'", "https://user:${PASS}@example.com https://example.com:8080/a@b http://example.com:80?to=@x",
	)
}

func TestPasswordsInSentencesAndLessUsualConfig(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, text := range []string{
		"Hasło do VPN: «Wiosna2026!»", "moje hasło to „«Wiosna2026»”.", "hasło - «wiosna#2026»", "HASŁO: «Wiosna2026!»",
		"Password for the VPN: «Summer2026!»", "I reset your password to «Summer2026».", "Password (temporary): «Summer2026!»",
		"Your new password:\r\n«Summer2026!»\r\nRegards", "password: |\n  «a1b2c3d4»\nuser: kim",
		"db.password=«SuperSecret»\n", "db.password=«my_db_pass»\n", "db:\n  password: «my_db_pass»\n", "password: '«it''s9»'", "DB_PASSWORD_STAGING=«abc»",
		"define( 'DB_PASSWORD', '«abc»' );", `<entry key="db.password">«abc»</entry>`, "<password><![CDATA[«a<b»]]></password>", "root:«abc»@tcp(db:3306)/app",
		"the password hash is PBKDF2-SHA256", "pass the password to Argon2.new", "Password changed, ticket: Abc12345", "password reset on host: web01.example",
		"Password hashing moved to Argon2id", "Did you send the password to Office365?", "fix password reset - closes#1234", `["<pwd><![CDATA[", "]]></"]`,
		"password:\n  type: string", "if not password:\n    return", "f(\n  user: a,\n  password: new_value\n)", "    password=SomeName\n",
		"define('DB_PASSWORD', getenv('X'));", `<label for="password">Secret</label>`, `"%s:%s@tcp(%s)/app"`,
	} {
		expect(t, e, strings.ReplaceAll(text, "«", "«SENSITIVE_FIELD "))
	}
}

func TestDefaultsKeywordsAndDataSources(t *testing.T) {
	e := newEngine(t, pii.Rules{})
	for _, text := range []string{
		"POSTGRES_PASSWORD: ${DB_PASSWORD:-«letmein»}", `password: "${PW1:-«a b»}"`, "spring.datasource.password=${db.pass:«letmein»}", ": ${API_KEY:='«abc»'}",
		"run ${A_PASSWORD:-${B_PASSWORD-«abc»}}", "PASSWORD=${PASSWORD:?is needed} ${PASSWORD:0:4} ${PASSWORD:+set} ${PASSWORD:-} ${PORT:-8080}", "password: ${env:OTHER}",
		"connect(os.getenv('DB_PASSWORD', '«abc»'))", `password = ENV.fetch("DB1", "«abc»")`, `env("SECRET_KEY", default="«abc»")`, `h.Set("X-Api-Key", "«a1b2c3d4»")`,
		"f(process.env.DB_PASSWORD || '«abc»')", `password: env["DB1"] ?? "«abc»",`, `environ.get("PASSWORD") or "«abc»"`, `getenv("PASSWORD") ?: "«abc»"`,
		`var("PASSWORD").unwrap_or("«abc»")`, `postgres://app:«a\x1»@db/app`, `^db://(\w+:\w+@)?`, "password\n«Xk29fmQ7»\n",
		"{{ db_password | default('«abc»') }}", `pick("password", "email")`, `password = f(a), env.USER || "root"`, `type the password or "quit"`, `env.PASSWORD || ""`,
		"requirepass «letmein»", "port 1\nmasterauth \"«a1!»\"\n", "redis-server --requirepass «abc»", "redis-cli -h db -a «letmein» ping", "sshpass -p '«letmein»' ssh db", "  auth_pass «Xk29fmQ7»;", "username kim password «Xk29fmQ7»",
		"| password | «Xk29fmQ7» |", "db:5432:app:kim:«letmein»\n", "\tpassword string\n\tsecret [32]byte\n\ttoken uint32\npassword reset\nhash the password Argon2id",
		"https://«" + noise(hexadecimals, 32) + "»@o1.example.com/7", "root:«abc»@unix(/run/db)/app", "kim:«Xk29fmQ7»@db:5432/app", "sqlplus kim/«tiger»@orcl",
		"jdbc:oracle:thin:kim/«tiger»@//db:1521/app", "DSN=a;PWD={«a;b1c2d»};", "uses: actions/checkout@v4", "image:V1alpine3@sha256:0a1b",
		`PASSWORD=«a\q1\\z»`, `DB_PASSWORD=«k"iwi\la$mp-4471»`, "A=1\nDB_PASSWORD=«ab\\ncd\\tx»\nB=2", `PASSWORD=«abc»\nB=2`, `"PASSWORD=«a\\q»\""`,
		`hasło_old = "«abc»"`, `password: any = "«abc»"`, `password: Optional[str] = "«abc»"`, `let secret: string | null = '«abc»'`,
		`TOKEN ?= "«a1b2c3d4»"`, `TOKEN :::= "«a1b2c3d4»"`, "<token>\n  «a1b2c3d4»\n</token>",
	} {
		expect(t, e, strings.ReplaceAll(text, "«", "«SENSITIVE_FIELD "))
	}
}

func TestKeysOfAnyService(t *testing.T) {
	mixed, hex := noise(alphanumerics, 32), noise(hexadecimals, 32)
	expect(t, newEngine(t, pii.Rules{}),
		`acmeKey = "«SENSITIVE_FIELD `+hex+`»"`, "token_for_ci: «SENSITIVE_FIELD "+mixed+"»", "use «API_KEY acme_"+mixed+"» or «API_KEY acme_live_"+hex+"»",
		"https://hooks.example.com/«API_KEY catch/1/"+mixed+"»", "https://example.com/api/webhook/«API_KEY "+hex+"»", "«API_KEY abc8Q~"+mixed+"»",
		"key: "+hex, "cacheKey: "+mixed, "public_key="+mixed, "resp_"+hex, "cus_"+mixed[:24], "acme_"+mixed+".png", "src/hooks/"+mixed,
		"sortKey = createdAtDescending2026Index", "read_Base64EncodedCertificateChain2",
	)
}

func TestVariablesAreNotSecrets(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"f({\n  grant: 1,\n  refresh_token: refreshToken\n});", "12\t  user: name,\n13\t  password: hashedPassword\n", "{\n  secret: signingValue\n}",
		"\thmacKey: hmac128KeyBytes,\n", "\tprivateKey = jwtTestEC256PrivateKey\n", "  credentials = ec2_metadata_credentials_json\n",
		"exports.SOCKS5_NO_AUTH = SOCKS5_NO_AUTH;", "where(password: password).first", "{client_secret:jt}}}async stop()", "let{privateKey:t}=await f()",
		"self.password = defined?(other) ? a : b", "password_hash = passwords_hashed? ? a : b", `bobSecret = bob.<span class="x">`,
		"db:\n  password: «SENSITIVE_FIELD myPassword»\n  user: kim", "db {\n  password: «SENSITIVE_FIELD myPassword1»\n}",
		"password: «SENSITIVE_FIELD myKey2024»", "  api_key: «SENSITIVE_FIELD key_a1b2c3d4e5»,\n", "api_key: «SENSITIVE_FIELD "+noise(alphanumerics, 24)+"Key»",
	)
}

func TestMentionsOfSecretsAreLeftAlone(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		`<a href="up.html" accesskey="u">`, "upgrade passwd:amd64 1:4.13", `ACCESS_TOKEN = "access_token"`, `SECRET_KEY_BASE = "dispatch.secret_key_base"`,
		`password: "--password"`, "--password=PASSWORD --private-key=KEY", "https://kim:PASSWORD@example.com", "https://kim:&lt;password&gt;@example.com",
		`encryptionKey: "arn:aws:kms:us-west-2:1:alias/s3"`, "arn:aws:secretsmanager:us-west-2:1:secret:app-3QNDmM", "--private-key file://Key1.pem",
		"--starting-token Z3M3LMP1", "SIOCGLIFTOKEN = -0x3f879678",
		"[sponsor-auth0]: https://example.com/v2", `token: "https://example.com/oauth2/token"`,
		`token: "«SENSITIVE_FIELD https://example.com/hook/`+noise(alphanumerics, 24)+`»"`, "PASSWORD=«SENSITIVE_FIELD PASSWORD»",
	)
}

func TestEscapedText(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		`a\n«EMAIL kim@example.com»\t«CARD 4111111111111111»\\n«EMAIL lee@example.com»`,
		`\u003c«EMAIL \u017caneta\u0040example.com»\u003e «PHONE \u002B48 510 070 899»`,
		"/find?to=«EMAIL kim%2Btag%40example.com»&q=mail%20«EMAIL lee@example.com»",
		"?next=%2Fu%3Fto%3D«EMAIL kim%2540example.com»%26x",
		"tel=«PHONE %2B48%20510%20070%20899»&c=«CARD 4111+1111+1111+1111»",
		"?body=%7B%22password%22%3A%22«SENSITIVE_FIELD abc»%22%7D",
		"\x1b[1;32m«CARD 4111111111111111»\x1b[0m",
		"data:image/png;base64,AAAA+/4111111111111111+AA== 100%",
	)
}

func TestGluedValuesAreAllFound(t *testing.T) {
	expect(t, newEngine(t, pii.Rules{}),
		"«EMAIL kim@example.com»«CARD 4111111111111111»",
		"«EMAIL kim@example.com»-«SSN 536-90-4399»",
	)
}
