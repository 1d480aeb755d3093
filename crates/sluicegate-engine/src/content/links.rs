//! Notes the links in content, so that a link which the model repeats can be told from one that it made up.

use std::collections::HashSet;

use serde_json::Value;
use sluicegate_api::event::{Charge, LinkOrigin};
use sluicegate_api::ids::LinkDigest;
use sluicegate_api::{Via, json};
use sluicegate_filters::{is_inert_link, meant_links};

use super::source::{Origin, Source};
use crate::session::{Links, Step};

/// Collects the links of one delivery.
pub(super) struct LinkNotes {
    /// The best that any of them can be, given who may have written them.
    best: LinkOrigin,
    is_influenced: bool,
    seen: HashSet<(LinkOrigin, LinkDigest)>,
}

impl LinkNotes {
    pub(super) fn for_source(step: &Step<'_>, source: &Source<'_>) -> Self {
        let (best, is_influenced) = match &source.origin {
            Origin::Call { call, .. } if call.terms.influenced => (step.root().session.usage.links.passed, true),
            Origin::Call { .. } | Origin::Via(Via::Retrieved) => (LinkOrigin::Trusted, false),
            Origin::Via(Via::System | Via::Developer | Via::User) if step.parent.is_none() => {
                (LinkOrigin::Trusted, false)
            }
            // A model wrote it, and could have put anything that it knew in a link.
            Origin::Via(_) => (LinkOrigin::Unknown, false),
        };
        Self { best, is_influenced, seen: HashSet::new() }
    }

    pub(super) fn take(&mut self, step: &Step<'_>, content: &Value, is_trusted: bool, charge: &mut Charge) {
        let origin = self.best.max(if is_trusted { LinkOrigin::Trusted } else { LinkOrigin::Untrusted });
        let list = match origin {
            LinkOrigin::Trusted => &mut charge.trusted_links,
            LinkOrigin::Untrusted => &mut charge.untrusted_links,
            LinkOrigin::Unknown => return,
        };
        let key = step.root().link_key();
        json::any_text(content, &mut |text| {
            let links = meant_links(text).into_iter();
            for link in links.filter(|link| !(is_inert_link(link) || (self.is_influenced && is_short_name(link)))) {
                // A model that reads HTML writes the link as a browser would.
                let unescaped = link.contains("&amp;").then(|| link.replace("&amp;", "&"));
                let digests = [link].into_iter().chain(unescaped.as_deref()).map(|form| key.digest(form));
                list.extend(digests.filter(|digest| self.seen.insert((origin, *digest))));
                if list.len() >= Links::MAX {
                    list.truncate(Links::MAX);
                    return true;
                }
            }
            false
        });
    }
}

/// The worst origin among the links in a call's arguments.
pub(crate) fn worst_origin(step: &Step<'_>, arguments: &Value) -> LinkOrigin {
    let (root, mut worst) = (step.root(), LinkOrigin::Trusted);
    json::any_text(arguments, &mut |text| {
        meant_links(text).into_iter().filter(|link| !is_short_name(link)).any(|link| {
            worst = worst.max(root.link_origin(link));
            worst == LinkOrigin::Unknown
        })
    });
    worst
}

/// A name such as `acme.com` or `notes.md`, which honest queries are full of, and which has no room for data.
fn is_short_name(link: &str) -> bool {
    let is_label = |label: &str| label.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    link.split_once('.').is_some_and(|(name, domain)| is_label(name) && is_label(domain))
}
