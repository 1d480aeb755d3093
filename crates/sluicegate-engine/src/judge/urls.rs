//! Which URLs may stay in an answer.

use sluicegate_api::event::LinkOrigin;
use sluicegate_filters::{Strip, UrlRules};
use sluicegate_labels::Label;
use sluicegate_policy::Policy;

/// From the most that can stay to the least. URLs on the policy's `allowed_link_hosts` always do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kept {
    /// No attacker wrote any of the answer.
    Everything,
    /// The answer has nothing to give away, but an image would tell that it was read.
    Links,
    /// Links that any content held verbatim. The model can have put nothing in them.
    AdmittedLinks,
    /// The choice among a stranger's links could itself tell them something private.
    TrustedLinks,
}

impl Kept {
    pub(super) fn at(label: &Label, holds_prompt: bool) -> Self {
        match (label.is_trusted(), label.is_public(), holds_prompt) {
            (true, _, _) => Self::Everything,
            (false, true, false) => Self::Links,
            (false, true, true) => Self::AdmittedLinks,
            (false, false, _) => Self::TrustedLinks,
        }
    }

    /// Runs a filter under these rules, unless there is nothing to remove.
    pub(super) fn apply<T>(
        self,
        policy: &Policy,
        origin_of: &dyn Fn(&str) -> LinkOrigin,
        filter: impl FnOnce(&UrlRules<'_>) -> T,
    ) -> Option<T> {
        let (strip, worst) = match self {
            Self::Everything => return None,
            Self::Links => (Strip::Images, LinkOrigin::Unknown),
            Self::AdmittedLinks => (Strip::ImagesAndLinks, LinkOrigin::Untrusted),
            Self::TrustedLinks => (Strip::ImagesAndLinks, LinkOrigin::Trusted),
        };
        Some(filter(&UrlRules {
            strip,
            is_allowed_host: &|host| policy.allows_link_host(host),
            is_known_link: &|link| origin_of(link) <= worst,
        }))
    }
}
