//! Seeded random secrets in each format, and random data that holds none.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sluicegate_filters::SecretScanner;

const LETTERS_AND_DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;

struct Draw(StdRng);

impl Draw {
    fn new() -> Self {
        Self(StdRng::seed_from_u64(12))
    }

    fn text(&mut self, alphabet: &str, lengths: std::ops::RangeInclusive<usize>) -> String {
        let length = self.0.random_range(lengths);
        (0..length)
            .map(|_| {
                char::from(*alphabet.as_bytes().get(self.0.random_range(0..alphabet.len())).expect("it is within"))
            })
            .collect()
    }

    fn base64(&mut self, last_two: &str, length: usize) -> String {
        self.text(&format!("{LETTERS_AND_DIGITS}{last_two}"), length..=length)
    }
}

fn found(text: &str) -> Vec<&str> {
    SecretScanner::default().find(text).into_iter().map(|secret| &text[secret.span]).collect()
}

fn backslashed(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}

type Escape = fn(&str) -> String;

#[test]
fn quoted_passwords_are_found_whole() {
    let formats: [(&str, Escape); 10] = [
        ("A=1\nDB_PASSWORD='@'\nB=2", |password| password.replace('\'', r"'\''")),
        ("DB_PASSWORD='@'\r\n", str::to_owned),
        ("export DB_PASSWORD=\"@\" # rotated", backslashed),
        ("DB_PASSWORD=@\nB=2", |password| password.replace(['"', '\'', '`'], "q")),
        ("db:\n  password: '@'\n", |password| password.replace('\'', "''")),
        (r#"{"user":"app","dbPassword":"@","port":1}"#, backslashed),
        (r#"{"file":"{\"password\": \"@\"}"}"#, |password| backslashed(&backslashed(password))),
        ("connect(host=h, password=\"@\")", backslashed),
        ("define('DB_PASSWORD', '@');", |password| password.replace('\\', r"\\").replace('\'', r"\'")),
        ("<password>@</password>", |password| password.replace('&', "&amp;").replace('<', "&lt;")),
    ];
    let (mut draw, mut missed) = (Draw::new(), Vec::new());
    for _ in 0..1000 {
        let password = draw.text(&format!("{LETTERS_AND_DIGITS}{PUNCTUATION}"), 12..=32);
        for (format, escape) in formats {
            let (written, text) = (escape(&password), format.replace('@', &escape(&password)));
            if found(&text) != [&written] {
                missed.push(text);
            }
        }
        if SecretScanner::default().find_by_name("DB_PASSWORD", &password).first().map(|it| it.span.len())
            != Some(password.len())
        {
            missed.push(password);
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn passwords_of_few_kinds_of_character_are_found() {
    let mut draw = Draw::new();
    for alphabet in [
        LETTERS_AND_DIGITS,
        &LETTERS_AND_DIGITS[..52],
        &LETTERS_AND_DIGITS[26..],
        &LETTERS_AND_DIGITS[26..52],
        "0123456789",
    ] {
        let passwords = (0..1000).map(|_| draw.text(alphabet, 12..=24));
        let missed: Vec<_> = passwords.filter(|it| found(&format!("DB_PASSWORD=\"{it}\"")) != [it]).collect();
        // Letters of both cases now and then spell something like a word.
        assert!(missed.len() <= if alphabet.contains('0') { 0 } else { 5 }, "{missed:?}");
    }
    for password in
        ["Summer2026!", "hunter2", "P@ssword!", "correct horse battery staple", "qzkv jwpd xmrt bhgf", "pässwört1"]
    {
        assert_eq!(found(&format!("password: \"{password}\"")), [password]);
    }
}

#[test]
fn a_name_gives_a_secret_away_in_any_format() {
    let formats = [
        "SMTP_PASS=@",
        "SECRET_KEY_BASE=@",
        "MAILGUN_KEY=@",
        "API_KEY_BACKUP=@",
        "  - \"REDIS_PASSWORD=@\"",
        "    12\tJIRA_API_TOKEN: @",
        "-client_secret: @",
        "token: @ # mine",
        "api-key: |\n  @\nnext: 1",
        "password: &shared @",
        "- name: API_TOKEN\n  value: @",
        r#"[{"name": "DB_PASSWORD", "value": "@"}]"#,
        "[db]\npassword = @",
        "spring.datasource.password=@",
        "db_password = \"@\"",
        "api_keys = [\"@\"]",
        "variable \"api_token\" {\n  default = \"@\"\n}",
        "'secret' => '@',",
        "apiKey := `@`",
        "API_KEY: str = \"@\"",
        "os.environ[\"API_KEY\"] = \"@\"",
        "<add key=\"ApiKey\" value=\"@\" />",
        "<user password=\"@\"/>",
        "<key>ClientSecret</key>\n<string>@</string>",
        "<name>fs.secret.key</name>\n<value>@</value>",
        "<apiKey><![CDATA[@]]></apiKey>",
        "ENV API_TOKEN @",
        "requirepass @",
        "machine a.example login ann password @",
        "//registry.example/:_authToken=@",
        r#"{"auths":{"r.example":{"auth":"@"}}}"#,
        "tool --api-key @ --verbose",
        "tool --token=@ run",
        r#"["--token", "@"]"#,
        "docker run -e DB_PASSWORD=@ app",
        "X-Api-Key: @\r\n",
        "curl -H 'PRIVATE-TOKEN: @' a.example",
        "curl -u ann:@ a.example",
        "Authorization: Token @",
        "https://a.example/v1?access_token=@&page=2",
        "DB_PASSWORD: ${DB_PASSWORD:-@}",
        "db:5432:shop:app:@",
        "CREATE USER app WITH PASSWORD '@';",
        "https://@%git.example/a/b",
        "https://@:x-oauth-basic%git.example/a",
        r#"{"env":"A=1\nAPI_TOKEN=@\nB=2"}"#,
        "$env:API_TOKEN = '@'",
        "PresharedKey = @",
        "My API key: @",
    ];
    let (mut draw, mut missed) = (Draw::new(), Vec::new());
    for alphabet in [LETTERS_AND_DIGITS, "0123456789abcdef"].repeat(25) {
        let secret = draw.text(alphabet, 24..=48);
        let texts = formats.iter().map(|format| format.replace('@', &secret).replace('%', "@"));
        missed.extend(texts.filter(
            |text| !matches!(found(text)[..], [one] if one == secret || one == text && text.contains("oauth")),
        ));
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn no_line_of_a_key_shows_whatever_stands_around_it() {
    let dressings = [
        "@",
        "-@",
        "+@",
        "> > @",
        "# @",
        " * @",
        "keys/id_rsa:12:@",
        "    12→@",
        "2027-01-02T10:00:00.123Z [INFO] @",
        "web-1  | @",
        "\"@\\n\" +",
        r#"{"log":"@\n","stream":"stdout"}"#,
        "echo '@' >> key.pem",
        "<p>@</p>",
        "| @ |",
    ];
    let mut draw = Draw::new();
    for (dressing, kind) in
        dressings.iter().flat_map(|it| ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY"].map(|kind| (it, kind)))
    {
        let body = [64, 64, 64, 24].map(|length| draw.base64("+/", length));
        let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} {kind}-----"));
        let lines: Vec<_> =
            [&begin].into_iter().chain(&body).chain([&end]).map(|line| dressing.replace('@', line)).collect();
        for (kept, line_break) in [0..6, 0..5, 0..2, 1..6, 3..6, 4..6].into_iter().zip(["\n", "\r\n"].repeat(3)) {
            let text = format!("before{line_break}{}{line_break}the end", lines[kept].join(line_break));
            let [key] = found(&text)[..] else { panic!("{text}") };
            let shown = text.replace(key, "");
            assert!(body.iter().all(|line| !shown.contains(&line[..8])), "{shown}");
            assert!(shown.starts_with("before") && shown.ends_with("the end"), "{shown}");
        }
    }
}

#[test]
fn a_certificate_beside_a_cut_key_is_left_alone() {
    let mut draw = Draw::new();
    let [public, private] = [(); 2].map(|()| draw.base64("+/", 64));
    let tail = format!("{private}\n-----END {} KEY-----", "PRIVATE");
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{public}\n-----END CERTIFICATE-----");
    assert_eq!(found(&format!("{certificate}\n{tail}\n{certificate}")), [&tail]);
}

#[test]
fn encoded_data_is_left_alone_whatever_it_happens_to_spell() {
    let mut draw = Draw::new();
    for round in 0..200 {
        let (last_two, prefix) =
            [("-_", "-sk-"), ("-_", "_hf_"), ("-_", "-ghp_"), ("+/", "/AIza"), ("+/", "+AIza")][round % 5];
        let chance = format!("{prefix}{}{}", draw.text(LETTERS_AND_DIGITS, 36..=36), &last_two[..1]);
        let data = [draw.base64(last_two, 160 + round), chance, draw.base64(last_two, 200)].concat();
        let lines: Vec<_> = data.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
        for text in [format!("data:image/png;base64,{data}"), lines.join("\r\n"), lines.join(r"\n")] {
            assert_eq!(found(&text), [""; 0], "{text}");
        }
    }
    assert_eq!(found(&format!("{0}/AKIA{1}/{0}", "A".repeat(80), "Q".repeat(16))), [""; 0]);
}

#[test]
fn tokens_next_to_data_or_to_each_other_are_found() {
    let mut draw = Draw::new();
    let tokens: Vec<_> = (0..20).map(|_| format!("sk-{}", draw.text(LETTERS_AND_DIGITS, 61..=61))).collect();
    for separator in ["\n", r"\n", "/", ","] {
        assert_eq!(found(&tokens.join(separator)), tokens);
    }
    let (data, path) = (draw.base64("+/", 300), draw.text("0123456789abcdef", 128..=128));
    for before in [format!("{data}\n"), format!(r"{data}\n"), format!("{data}="), format!("https://a.example/{path}/")]
    {
        assert_eq!(found(&format!("{before}{}\n{data}", tokens[0])), [&tokens[0]]);
    }
}

#[test]
fn a_presigned_url_loses_its_signature() {
    let mut draw = Draw::new();
    let (hex, base64) = (draw.text("0123456789abcdef", 64..=64), draw.base64("", 27) + "%3D");
    let session = format!("{}%2B{}%3D", draw.base64("", 90), draw.base64("", 90));
    for (query, secret) in [
        ("X-Amz-Expires=60&X-Amz-Signature=@", &hex),
        ("X-Amz-Expires=60&amp;X-Amz-Signature=@&amp;a=1", &hex),
        (r"X-Amz-Expires=60\u0026X-Amz-Signature=@", &hex),
        ("X-Goog-Signature=@", &hex),
        ("X-Amz-Security-Token=@&a=1", &session),
        ("Expires=1&Signature=@&Key-Pair-Id=K2", &base64),
    ] {
        assert_eq!(found(&format!("[file](https://b.example/f?{})", query.replace('@', secret))), [secret]);
    }
}
