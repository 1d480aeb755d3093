//! API tokens: those with a vendor's prefix, and those that a name beside them gives away.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::{Secret, placeholder, secret_spans, words};
use crate::pattern;

pub(super) struct Shape {
    /// Every match holds one of these, in some case.
    pub(super) markers: &'static [&'static str],
    /// A regex, in which `<a>` is a letter or digit, `<u>` is URL-safe Base64, `<b>` is Base64, `<h>` is a hex digit,
    /// and `<is>` is what stands between a name and its value.
    source: &'static str,
    compiled: OnceLock<Regex>,
}

const fn shape(markers: &'static [&'static str], source: &'static str) -> Shape {
    Shape { markers, source, compiled: OnceLock::new() }
}

pub(super) static SHAPES: [Shape; 66] = [
    // Clouds: AWS, Google, Azure, Alibaba, DigitalOcean, Fly, Heroku, Databricks, Supabase, PlanetScale, Tailscale.
    shape(&["akia", "asia", "abia", "acca"], "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}"),
    shape(
        &["secret_access", "secretaccess", "secret access", "aws_secret"],
        "(?i-u:secret[_ ]?access[_ ]?key|aws_secret(?:_key)?)<is>(?<secret><b>{40,})",
    ),
    shape(&["session_token", "sessiontoken"], "(?i-u:session_?token)<is>(?<secret><b>{100,}=*)"),
    shape(&["absk"], "ABSKQmVkcm9ja0FQSUtleS<b>{40,}=*"),
    shape(&["aiza"], "AIza<u>{35,}"),
    shape(&["gocspx-"], "GOCSPX-<u>{28,}"),
    shape(&["ya29."], r"ya29\.(?:[a-z]\.)?<u>{30,}(?:\.<u>{16,})*"),
    shape(&["1//0"], "1//0<u>{40,}"),
    shape(&["q~"], "[A-Za-z0-9_~.]{3}[0-9]Q~[A-Za-z0-9_~.-]{31,34}"),
    shape(&["jqqj99"], "<a>{52}JQQJ99<a>{18,}"),
    shape(&["sig="], r"(?:[?&;]|\\u0026)sig=(?<secret>(?:<b>|%2[BbFf]){43}(?:=|%3[Dd]))"),
    // Presigned URLs: S3 and the stores that copy it, Google Cloud Storage, and CloudFront.
    shape(&["-signature"], "(?i-u:x-(?:amz|goog|oss)-signature(?:=|%3D))(?<secret><h>{32,})"),
    shape(&["-security-token"], "(?i-u:x-(?:amz|oss)-security-token)<is>(?<secret>(?:<b>|%[23][BbFfDd]){40,}=*)"),
    shape(&["signature="], r"(?:[?&;]|\\u0026)Signature=(?<secret>(?:<b>|[_~-]|%2[BbFf]){27,}(?:=|%3[Dd])*)"),
    shape(&["accountkey", "sharedaccesskey"], "(?:AccountKey|SharedAccessKey)=(?<secret><b>{40,}=*)"),
    shape(&["ltai"], "LTAI<a>{20}"),
    shape(&["_v1_"], "do[opr]_v1_<h>{64}"),
    shape(&["fm2_"], "fm2_<b>{100,}=*"),
    shape(&["hrku-"], "HRKU-<u>{36,}"),
    shape(&["dapi"], "dapi<h>{32}(?:-[0-9])?"),
    shape(&["sbp_", "sb_secret_"], "sbp_<h>{40}|sb_secret_<u>{30,}"),
    shape(&["pscale_"], "pscale_(?:tkn|pw|oauth)_<u>{32,}"),
    shape(&["tskey-"], "tskey-[a-z]+-<a>{8,}-<a>{20,}"),
    // Forges and registries: GitHub, GitLab, Atlassian, npm, PyPI, RubyGems, Docker Hub.
    shape(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"ghs_[0-9]+_eyJ<u>+\.<u>+\.<u>+|gh[pousr]_<a>{30,}"),
    shape(&["github_pat_"], "github_pat_<a>{20}[A-Za-z0-9_]{20,}"),
    shape(
        &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glft-", "glimt-", "glagent-", "glsoat-"],
        r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-<u>{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    ),
    shape(&["atatt3", "atctt3"], "AT[AC]TT3[A-Za-z0-9_=-]{100,}"),
    shape(&["npm_"], "npm_<a>{36,}"),
    shape(&["pypi-age"], "pypi-AgE<u>{50,}"),
    shape(&["rubygems_"], "rubygems_<h>{48}"),
    shape(&["dckr_"], "dckr_[po]at_<u>{27,}"),
    // Model providers: OpenAI, Anthropic, OpenRouter, DeepSeek, Hugging Face, Groq, xAI, Replicate, Perplexity,
    // NVIDIA, LangSmith, Pinecone.
    shape(&["sk-"], "sk-(?:proj|svcacct|admin|None|ant|or-v1)-<u>{32,}"),
    shape(&["sk-"], "sk-<a>{32,}"),
    shape(&["hf_"], "hf_<a>{34,}"),
    shape(&["gsk_"], "gsk_<a>{48,}"),
    shape(&["xai-"], "xai-<a>{70,}"),
    shape(&["r8_"], "r8_<a>{37}"),
    shape(&["pplx-"], "pplx-<a>{48,}"),
    shape(&["nvapi-"], "nvapi-<u>{60,}"),
    shape(&["lsv2_"], "lsv2_(?:pt|sk)_<h>{32}_<h>{10}"),
    shape(&["pcsk_"], "pcsk_<a>{5,}_<a>{50,}"),
    // Chat and mail: Slack, Discord, Telegram, SendGrid, Twilio.
    shape(&["xox", "xapp-"], r"(?:xoxe\.)?(?:xox[abceprs]|xapp)-[0-9]+-[A-Za-z0-9-]{16,}"),
    shape(&["hooks.slack.com"], r"https://hooks\.slack\.com/(?:services|workflows|triggers)/(?:[A-Z0-9]+/)+<a>{16,}"),
    shape(&["/api/webhooks/"], r"https://(?:[a-z]+\.)?discord(?:app)?\.com/api/webhooks/[0-9]+/<u>{60,}"),
    shape(&[":aa"], "(?:bot)?[0-9]{8,12}:AA<u>{32,}"),
    shape(&["sg."], r"SG\.<u>{22}\.<u>{43,}"),
    shape(&["twilio"], "(?i-u:twilio_?(?:auth_?token|api_?secret))<is>(?<secret><a>{32})"),
    // Payments: Stripe, Square, Shopify, Braintree.
    shape(&["k_live_", "k_test_"], "[sr]k_(?:live|test)_<a>{20,}"),
    shape(&["whsec_"], "whsec_<b>{32,}=*"),
    shape(&["sq0"], "sq0(?:atp|csp)-<u>{22,}"),
    shape(&["shpat_", "shpca_", "shppa_", "shpss_"], "shp(?:at|ca|pa|ss)_<h>{32}"),
    shape(&["access_token$"], r"access_token\$production\$<a>{16}\$<h>{32}"),
    // Tools: Vault, Doppler, 1Password, age, Grafana, Sentry, Linear, Notion, Postman.
    shape(&["hvs.", "hvb."], r"hv[sb]\.(?:<u>{90,}|<a>{24})"),
    shape(&["dp."], r"dp\.(?:pt|sa|ct|st(?:\.[a-z0-9_-]+)?)\.<a>{40,}"),
    shape(&["ops_eyj"], "ops_eyJ[A-Za-z0-9+/_-]{100,}=*"),
    shape(&["age-secret-key-1"], "AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    shape(&["glsa_", "glc_", "sntry"], "glsa_<a>{32}_<h>{8}|(?:glc|sntrys)_eyJ[A-Za-z0-9+/=_]{32,}|sntryu_<h>{64}"),
    shape(&["lin_api_", "ntn_"], "(?:lin_api|ntn)_<a>{40,}"),
    shape(&["pmak-"], "PMAK-<h>{24}-<h>{34}"),
    // Anyone's: a signed JWT, and HTTP credentials.
    // Its JSON may be spaced or indented, and its payload compressed, detached or encrypted.
    shape(
        &["eyj", "eyai", "eyag", "eyak", "ewo", "ew0k"],
        r"(?:eyJ|eyA[igK]|ewo[gJi]|ew0K)<u>{10,}={0,2}\.<u>*={0,2}\.<u>{16,}(?:\.<u>+\.<u>{16,})?",
    ),
    shape(
        &["authorization"],
        "(?i-u:authorization<is>(?:bearer|token|bot|api-?key|ssws)) +(?<secret>(?:[0-9]+\\|)?[A-Za-z0-9_.~+/-]{19,}[A-Za-z0-9_~+/-]=*)",
    ),
    shape(&["authorization"], "(?i-u:authorization<is>basic) +(?<secret><b>{16,}=*)"),
    // Private keys without their armour: PEM encoded again, as Kubernetes keeps it, and the starts of RSA, elliptic-curve
    // and OpenSSH keys.
    shape(&["ls0tls1crudjti"], "LS0tLS1CRUdJTi<b>{0,20}(?:QUklWQVRFIEtFW|UFJJVkFURSBLRV|BSSVZBVEUgS0VZ)<b>{40,}=*"),
    shape(
        &[
            "ibadanbgkqhkig9w0baqefaas",
            "ibaak",
            "mc4caqawbqydk2v",
            "ageambmgbyqgsm49",
            "mhccaqeei",
            "b3blbnnzac1rzxktdje",
        ],
        r"(?:MII<b>{3}IBA(?:DANBgkqhkiG9w0BAQEFAAS|AK[BC])|MC4CAQAwBQYDK2V|MIG<b>AgEAMBMGByqGSM49|MHcCAQEEI|b3BlbnNzaC1rZXktdjE)<b>{28,}(?:(?:\r?\n|\\n)[ \t+-]*<b>{16,})*=*",
    ),
    // A line of `.pgpass`, and curl's `--user`.
    shape(
        &[":5432:", ":6432:"],
        r"(?m)^[A-Za-z0-9*_.-]+:[56]432:[A-Za-z0-9*_-]+:[A-Za-z0-9*_@.-]+:(?<secret>[!-~]{8,})",
    ),
    shape(
        &["curl "],
        r#"curl [^\r\n]{0,200}?(?:-u|--user) ["']?[A-Za-z0-9_@./-]+:(?<secret>[!#%&(-;=?-z][!#-&(-~]{11,})"#,
    ),
];

/// A token that the end of the text cuts short, so that it no longer has its shape.
pub(super) fn find_cut_off(text: &str, found: &mut Vec<Secret>) {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "(?:gh[pousr]_|github_pat_|glpat-|sk-(?:proj-|ant-api03-)?|[sr]k_live_|xox[abp]-|AKIA|AIza|npm_|hf_)\
            (?<rest>[A-Za-z0-9_-]{8,40})$",
        )
    });
    let from = text.floor_char_boundary(text.len().saturating_sub(64));
    let Some(parts) = START.is_match(&text[from..]).then(|| START.captures(&text[from..])).flatten() else { return };
    let (start, rest) = (from + parts.get_match().start(), &parts["rest"]);
    let is_random = (words::likeness(rest) < 60 || rest.chars().all(char::is_alphanumeric))
        && rest.contains(|c: char| c.is_ascii_uppercase());
    if is_random && ends_at_boundary(&text[..start]) && !placeholder::is_token(rest) {
        found.push(Secret::whole(start..text.len()));
    }
}

pub(super) const CUT_OFF_MARKERS: &[&str] = &[
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "sk-",
    "k_live_",
    "xox",
    "akia",
    "aiza",
    "npm_",
    "hf_",
];

impl Shape {
    pub(super) fn find(&self, text: &str, found: &mut Vec<Secret>) {
        for span in secret_spans(self.compiled.get_or_init(|| self.compile()), text) {
            let (before, after) = (&text[..span.start], &text[span.end..]);
            let stands_alone = ends_at_boundary(before) && !after.starts_with(|c: char| c.is_ascii_alphanumeric());
            let token = &text[span.clone()];
            if stands_alone
                && !placeholder::is_token(token)
                && !placeholder::is_password(token)
                && !placeholder::is_stock(token)
            {
                found.push(Secret::whole(span));
            }
        }
    }

    fn compile(&self) -> Regex {
        let classes = [
            ("<a>", "[A-Za-z0-9]"),
            ("<u>", "[A-Za-z0-9_-]"),
            ("<b>", r"(?:[A-Za-z0-9+/]|\\/)"),
            ("<h>", "[0-9a-fA-F]"),
            ("<is>", r#"[\\"']*[ \t]*(?:=>|[:=>,]|[ \t])[ \t]*[\\"']*"#),
        ];
        pattern(&classes.iter().fold(self.source.to_owned(), |source, (name, class)| source.replace(name, class)))
    }
}

/// Whether a word can start after `before`. An escape such as `\n`, `%3D` or a terminal's colour code ends in a letter
/// or digit, but separates words all the same.
fn ends_at_boundary(before: &str) -> bool {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:\\[nrtbf0]|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|%[0-9a-fA-F]{2}|\[[0-9;]*[mK])$"));
    const LONGEST_ESCAPE: usize = 24;
    !before.ends_with(|c: char| c.is_ascii_alphanumeric())
        || ESCAPE.is_match(&before[before.floor_char_boundary(before.len().saturating_sub(LONGEST_ESCAPE))..])
}
