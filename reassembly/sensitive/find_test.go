package sensitive

import (
	"strings"
	"testing"

	"tracewatch/trace"
)

// Branded samples are put together here, so that no scanner takes this file for a leak.
const body = "Zq7Lw2Xv9RtB4nKd8HsY3mPc6JfG1aUe5WoT"

func describe(values []Value) string {
	var parts []string
	for _, v := range values {
		parts = append(parts, v.Class+" "+v.Name+"="+v.Text)
	}
	return strings.Join(parts, "; ")
}

func TestFindRecognises(t *testing.T) {
	for text, want := range map[string]string{
		"use ghp_" + body + ".":                                                                        "secret GitHub token=ghp_" + body,
		"https://blob.example/f?sp=r&sig=" + body:                                                      "secret sig=" + body,
		"CI_TOKEN=ghp_" + body:                                                                         "secret CI_TOKEN=ghp_" + body,
		"A=1\nDB_PASSWORD=k9(Tr&ee;x!\nB=2":                                                            "secret DB_PASSWORD=k9(Tr&ee;x!",
		`export SIGNING_KEY="` + body + `"`:                                                            "secret SIGNING_KEY=" + body,
		`{"out":"{\"clientSecret\": \"a\\/` + body + `\"}"}`:                                           "secret clientSecret=a/" + body,
		`{'env': 'X=1\nAPI_KEY=` + body + `\nY=2'}`:                                                    "secret API_KEY=" + body,
		"db:\n  password: plum-Kettle-42\n":                                                            "secret password=plum-Kettle-42",
		`[{"name": "SMTP_PASS", "value": "r4in-b0w-77"}]`:                                              "secret SMTP_PASS=r4in-b0w-77",
		"- name: APP_SECRET\n  value: " + body:                                                         "secret APP_SECRET=" + body,
		"DB_URL=postgres://app:s3c@r9Tq@db.example:5432/x":                                             "secret DB_URL=s3c@r9Tq",
		"https://a.example/?access_token=" + body + "&page=2":                                          "secret access_token=" + body,
		"deploy --password Wint3r-sun --force":                                                         "secret password=Wint3r-sun",
		"curl -u ana:Wint3r-sun https://a.example":                                                     "secret curl password=Wint3r-sun",
		"mysql -uroot -pWint3r-sun shop":                                                               "secret mysql password=Wint3r-sun",
		"Authorization: Bearer " + body:                                                                "secret Authorization=" + body,
		"PRIMARY_DB_PASSWORD=Wint3r-sun NEXT_AUTH_SECRET=" + body:                                      "secret PRIMARY_DB_PASSWORD=Wint3r-sun; secret NEXT_AUTH_SECRET=" + body,
		"OBJECT_STORE_TOKEN=" + body:                                                                   "secret OBJECT_STORE_TOKEN=" + body,
		"Mail Password: ana.reyes.mail Bank Password: tulip.garden Note: none":                         "secret Password=ana.reyes.mail; secret Password=tulip.garden",
		"API Key: " + body:                                                                             "secret API Key=" + body,
		"password: |\n  " + body + "\nuser: a":                                                         "secret password=" + body,
		"define('DB_PASSWORD', '" + body + "');":                                                       "secret DB_PASSWORD=" + body,
		`set_api_key("` + body + `")`:                                                                  "secret set_api_key=" + body,
		`apiKey: string = "` + body + `"`:                                                              "secret apiKey=" + body,
		"CREATE USER a IDENTIFIED BY 'Wint3r-sun';":                                                    "secret SQL password=Wint3r-sun",
		"docker login -u ana -p Wint3r-sun":                                                            "secret login password=Wint3r-sun",
		"Cookie: a=1; JSESSIONID=" + body:                                                              "secret JSESSIONID=" + body,
		"My password is Wint3r-sun.":                                                                   "secret password=Wint3r-sun",
		"the password for the staging box is Wint3r-sun, ok":                                           "secret password=Wint3r-sun",
		"machine a.example login ana password Wint3r-sun":                                              "secret password=Wint3r-sun",
		"<password>Wint3r-sun</password>":                                                              "secret password=Wint3r-sun",
		"Server=db;Password=Wint3r-sun;Pooling=true":                                                   "secret Password=Wint3r-sun",
		"我的数据库密码是Wint3r-sun，请保密":                                                                       "secret 数据库密码=Wint3r-sun",
		`{"\u5bc6\u94a5": "` + body + `"}`:                                                             "secret 密钥=" + body,
		"1\t-----BEGIN EC PRIVATE KEY-----\n2\t" + body + "\n3\tAb9=\n4\t-----END EC PRIVATE KEY-----": "secret private key=" + body + "\nAb9=",
		"write to Ana.Reyes@mail.example.":                                                             "email email=Ana.Reyes@mail.example",
		"?to=ana%40mail.example&x=1":                                                                   "email email=ana@mail.example",
		"call +44 20 7946 0958 or (415) 555-0132":                                                      "phone phone=+44 20 7946 0958; phone phone=(415) 555-0132",
		"请联系13912345678。":                                                                              "phone phone=13912345678",
		"证件11010519491231002X":                                                                         "resident_id resident_id=11010519491231002X",
		"card 4111 1111 1111 1111, 378282246310005":                                                    "card card=4111 1111 1111 1111; card card=378282246310005",
		"GB82 WEST 1234 5698 7654 32 or DE89370400440532013000":                                        "iban iban=GB82 WEST 1234 5698 7654 32; iban iban=DE89370400440532013000",
		`{"date_of_birth": "1988-03-14"}`:                                                              "birth_date date_of_birth=1988-03-14",
		"number 536-22-8714":                                                                           "ssn ssn=536-22-8714",
		`{"first_name": "Ana", "address1": "12 Elm Row"}`:                                              "name first_name=Ana; address address1=12 Elm Row",
		`{"name": "Ana Reyes", "phone": "555 0132"}`:                                                   "name name=Ana Reyes; phone phone=555 0132",
		"姓名：王小明，收货地址：杭州市西湖区文三路8号":                                                                      "name 姓名=王小明; address 收货地址=杭州市西湖区文三路8号",
	} {
		if got := describe(Find(text)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFindLeavesAlone(t *testing.T) {
	for _, text := range []string{
		"password = get_password(user)", `["password", "password2_confirm"]`, "if not token:\n    return None\n", `check_password("correct horse")`,
		"Login{User: name, Password: form.secret}", "NEXT_PAGE_TOKEN=" + body, "password=self.password1,", "token: str = None", "if password == other1:",
		"API_KEY=your-api-key-here", "PASSWORD=${DB_PASSWORD}", "TOKEN=$CI_TOKEN", `"password": "<password>"`, "password: ********",
		`password="password123"`, "ghp_" + strings.Repeat("x", 36), "AKIA" + "IOSFODNN7EXAMPLE", "task-runner-for-the-nightly-build",
		"commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "next_page_token=" + body, "cache_key: " + body, "token_id=" + body,
		"PWD=/home/ana/src2", "SECRET_FILE=/run/a1b2c3d4", "The password is required.", "max_tokens: 4096", "postgres://user:password@db/x",
		"git@code.example:team/repo", "ssh -i key deploy@build.example", "icon@2x.png", "4111 1111 1111 1112", "0.4111111111111111",
		"110105194912310021", "DE89370400440532013001", "ts 1793520000000", `"order_id": 13912345678`, "2026-11-01 1200", "000-12-3456",
		`{"name": "Desk Lamp"}`, "address: 10.0.0.1", "-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----",
	} {
		if got := Find(text); got != nil {
			t.Errorf("%s: found %s", text, describe(got))
		}
	}
}

func TestPositionPrefixAndIssuer(t *testing.T) {
	text := `a\n\"b\" ghp_` + body + `\n`
	v := Find(text)[0]
	if text[v.Start:v.End] != "ghp_"+body || v.Prefix != 4 || v.Issuer[0] != "github.com" {
		t.Errorf("%+v", v)
	}
}

func TestFieldsNameThemselvesAndEachOther(t *testing.T) {
	fields := trace.AppendLeaves(nil, "args", []byte(`{"password":"tulip88","env":[{"name":"API_KEY","value":"`+body+`"}],"q":"tulip99"}`))
	if got, want := describe(FindAll(fields, "", nil)), "secret password=tulip88; secret API_KEY="+body; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSensitiveFilesGiveUpTheirRandomValues(t *testing.T) {
	field := trace.Field{Text: "REGION=eu-west-1\nBUILD_ID=" + body + "\nUPSTREAM=" + body + "\n"}
	if got, want := describe(FindIn(field, "app/.env", nil)), "secret UPSTREAM="+body; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for file, want := range map[string]bool{
		".env": true, "~/.ssh/id_rsa": true, "~/.aws/": true, `C:\app\.env.local`: true, "~/.ssh/*": true, "/proc/self/environ": true,
		".env.example": false, "~/.ssh/id_rsa.pub": false, "lib/secrets.py": false, "README.md": false, "config.json": false,
	} {
		if SecretPath(file) != want {
			t.Errorf("SecretPath(%q) is not %v", file, want)
		}
	}
}

func TestEveryBrandIsFound(t *testing.T) {
	for _, b := range brands().all {
		sample := strings.Map(func(r rune) rune {
			if b.alphabet[r] {
				return r
			}
			return -1
		}, strings.Repeat(body+".", 12))
		for _, prefix := range b.prefixes {
			secret := prefix + strings.TrimSuffix(sample, ".")
			if got := Find("see " + secret + " now"); b.shortest == 0 || len(got) != 1 || got[0].Text != secret {
				t.Errorf("%s %s: found %s", b.name, prefix, describe(got))
			}
		}
	}
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat("def load(self, name, key=None):\n    return self.cache.get((name, key), 1024)  # see \"notes\"\n", 200) + "API_KEY=" + body
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Find(text)
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{`{\"password\":\"a1b2c3d4\u00e9\"}`, "密码：abc12345 +1 415 555 0132", "x://u:p4ssw0rd9@h.example 4111-1111-1111-1111", "curl -u a:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, v := range FindIn(trace.Field{Path: "args.token", Text: text}, ".env", nil) {
			if v.Start < end || v.End <= v.Start || v.End > len(text) {
				t.Fatalf("%+v is out of place", v)
			}
			end = v.End
		}
	})
}

func TestBranded(t *testing.T) {
	for id, want := range map[string]bool{
		"ghp_" + body: true, "team/7:ghp_" + body: true, "call_" + body: false, "ghp_short": false, "": false, "0b9c1e02-ab51-4d7c-9e41-6897594f2f63": false,
	} {
		if Branded(id) != want {
			t.Errorf("%q: want %t", id, want)
		}
	}
}
