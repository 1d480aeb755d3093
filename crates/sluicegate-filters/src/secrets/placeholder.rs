//! Tells a credential from what stands in for one in documentation, templates and our own output.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^(?:
            \$?\{.*\} | \$\(.*\) | \#\{.*\} | <.*> | &lt;.*&gt; | \[.*\] | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$[0-9]
          | %[sv] | %\([a-z_]+\)s | %[A-Z_]+% | var_[0-9a-f]{16} | [*xX.•…_\#?-]+
          | (?:[A-Z]+_)+(?:PASSWORD|PASS|PWD|TOKEN|KEY|SECRET)
          | (?i-u: (?:(?:my|your|the|db|user|some|example)[_-]?)? (?:password|passwd|pass|pwd|pw|token|key) (?:[_-]?here)?
                 | redacted | masked )
        )$",
    )
});

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"x{12}|X{12}|(?:your|YOUR)[_-]|[_-](?:here|HERE)$|^var_[0-9a-f]{16}$"));

pub(super) fn is_password(value: &str) -> bool {
    value.is_empty() || PASSWORD.is_match(value)
}

pub(super) fn is_token(value: &str) -> bool {
    TOKEN.is_match(value)
}
