//! The links that a session's content has held, as keyed digests.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use sluicegate_api::event::{Charge, LinkOrigin};
use sluicegate_api::ids::LinkDigest;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Links {
    /// Each list has a limit of its own, so that a stranger's page cannot push a trusted link out.
    trusted: VecDeque<LinkDigest>,
    untrusted: VecDeque<LinkDigest>,
    /// The worst origin of a link that went to a tool under an attacker's influence, and that the tool could echo.
    pub(crate) passed: LinkOrigin,
}

impl Links {
    /// How many of the latest links each list keeps.
    pub(crate) const MAX: usize = 1024;

    /// Where a link came from, if it is written exactly so. One that had no scheme may be given the secure one.
    pub(crate) fn origin(&self, key: &LinkKey, link: &str) -> LinkOrigin {
        let digests = [link, link.strip_prefix("https://").unwrap_or(link)].map(|form| key.digest(form));
        let is_in = |list: &VecDeque<LinkDigest>| digests.iter().any(|digest| list.contains(digest));
        if is_in(&self.trusted) {
            LinkOrigin::Trusted
        } else if is_in(&self.untrusted) {
            LinkOrigin::Untrusted
        } else {
            LinkOrigin::Unknown
        }
    }

    pub(super) fn add(&mut self, charge: &Charge) {
        self.passed = self.passed.max(charge.passed_link);
        for (list, new) in [(&mut self.trusted, &charge.trusted_links), (&mut self.untrusted, &charge.untrusted_links)]
        {
            if !new.is_empty() {
                let repeated: HashSet<_> = new.iter().collect();
                list.retain(|link| !repeated.contains(link));
                list.extend(new);
                list.drain(..list.len().saturating_sub(Self::MAX));
            }
        }
    }
}

/// The session's key for the digests of links.
#[derive(Clone)]
pub(crate) struct LinkKey(pub(super) [u8; 32]);

impl LinkKey {
    pub(crate) fn digest(&self, link: &str) -> LinkDigest {
        // `host/` is `host`.
        let site =
            link.strip_suffix('/').filter(|site| !site.split_once("//").map_or(*site, |(_, host)| host).contains('/'));
        blake3::Hasher::new_keyed(&self.0).update(b"link ").update(site.unwrap_or(link).as_bytes()).finalize().into()
    }
}
