//! Tells a credential from what stands in for one in documentation, templates and our own output.

use std::sync::LazyLock;

use regex::Regex;

use super::words::likeness;
use crate::pattern;

static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^(?:
            \$\{[A-Za-z_{].*\} | \{\{.*\}\} | \{[0-9]?\} | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$[0-9]
          | [<\[{][A-Za-z_.\x20-]+[>\]}]
          | %[sv] | %\([a-z_]+\)s | %[A-Z_]+% | \[?var_[0-9a-f]{16}\]? | [*xX.•…_\#?-]+
          | (?:[A-Z]+_)+(?:PASSWORD|PASS|PWD|TOKEN|KEY|SECRET)
          | (?i-u: (?:(?:my|your|the|db|user|some|example)[_-]?)? (?:password|passwd|pass|pwd|pw|token|key) (?:[_-]?here)?
                 | redacted | masked )
        )$",
    )
});

/// A generated password can start and end with brackets too, so these count only around words.
static BRACKETED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[$#%]?\{.*\}|[$@]\(.*\)|<.*>|&lt;.*&gt;|\[.*\])$"));

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"x{12}|X{12}|\*{6}|\.\.\.$|…|(?:your|YOUR)[_-]|[_-](?:here|HERE)$|^var_[0-9a-f]{16}$|EXAMPLE")
});

/// Parts of keys that everyone has, since a specification, a vendor's manual or an emulator publishes them.
const PUBLISHED: [&str; 10] = [
    // The sample tokens of jwt.io.
    "SflKxwRJSMeKKF2QT4fwpMeJf36POk6yJV",
    "TJVA95OrM7E2cBab30RMHrHDcEfxjoYZge",
    // The emulators of Azure Storage and Cosmos DB.
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OU",
    "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM",
    // Stripe's and GitHub's manuals.
    "4eC39HqLyjWDarjtT1zdp7dc",
    "16C7e42F292c6912E7710c838347Ae178B4a",
    // Basic authentication as RFC 7617's Aladdin, and as `username:password` and `user:password`.
    "QWxhZGRpbjpvcGVuIHNlc2FtZQ",
    "dXNlcm5hbWU6cGFzc3dvcmQ=",
    "dXNlcjpwYXNzd29yZA==",
    // RFC 6749's access token.
    "2YotnFZFEjr1zCsicMWpAA",
];

/// The defaults of servers and their images, and what tutorials and tests use.
static STOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)^(?:(?:my|test|dummy|fake|sample|example|dev|local|new|old|wrong|root|admin|user|db|secret)[_-]?){0,2}
        (?: password|passwd|pass|secret|token|(?:api[_-]?)?key|test|testing|example|dev|demo|default|root|admin|guest|user
          | change[_-]?(?:me|it|this)|postgres|postgresql|mysql|mariadb|mongo|mongodb|redis|rabbitmq|minio|minioadmin
          | elastic|neo4j|cassandra|oracle|tiger|sa|docker|vagrant|airflow|wordpress|keycloak|foo|bar|foobar )
        (?:[_-]?(?:1|123|1234))?$",
    )
});

pub(super) fn is_password(value: &str) -> bool {
    value.is_empty() || PASSWORD.is_match(value) || (BRACKETED.is_match(value) && likeness(value) >= 60)
}

pub(super) fn is_token(value: &str) -> bool {
    TOKEN.is_match(value) || is_published(value)
}

pub(super) fn is_published(value: &str) -> bool {
    PUBLISHED.iter().any(|part| value.contains(part))
}

pub(super) fn is_stock(value: &str) -> bool {
    STOCK.is_match(value)
}
