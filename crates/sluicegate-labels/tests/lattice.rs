//! The lattice laws, over every part of a label.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use sluicegate_labels::{Confidentiality, Integrity, Label, Principal, Principals, Reader};

const READERS: [&str; 6] = ["a@acme.test", "b@acme.test", "*@acme.test", "a@zeta.test", "*@zeta.test", "ops"];

fn owners(users: &[&str]) -> Principals {
    users.iter().map(|user| Principal { tenant_id: "acme".into(), user_id: (*user).into() }).collect()
}

fn labels() -> impl Strategy<Value = Label> {
    let integrity = select(&[Integrity::Trusted, Integrity::Untrusted]);
    let level = select(&[Confidentiality::Public, Confidentiality::Private, Confidentiality::UserIdentity]);
    (integrity, level, subsequence(&["a", "b", "c"], 0..=3), subsequence(&READERS, 0..=4)).prop_map(
        |(integrity, level, users, readers)| {
            let readers = readers.into_iter().map(Reader::from).collect();
            Label::new(integrity, level).owned_by(&owners(&users)).read_by(readers)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn join_is_a_semilattice_with_a_bottom(a in labels(), b in labels(), c in labels()) {
        prop_assert_eq!(a.join(&b), b.join(&a));
        prop_assert_eq!(a.join(&b).join(&c), a.join(&b.join(&c)));
        prop_assert_eq!(&a.join(&a), &a);
        prop_assert_eq!(&a.join(&Label::BOTTOM), &a);
    }

    #[test]
    fn the_order_is_the_one_that_join_defines(a in labels(), b in labels()) {
        prop_assert_eq!(a.flows_to(&b), a.join(&b) == b);
        prop_assert!(a.flows_to(&a.join(&b)));
    }

    #[test]
    fn a_join_is_readable_by_those_who_may_read_both(a in labels(), b in labels(), name in select(&READERS)) {
        let reader = Reader::from(name);
        prop_assert_eq!(a.join(&b).is_readable_by(&reader), a.is_readable_by(&reader) && b.is_readable_by(&reader));
    }

    #[test]
    fn a_join_is_owned_by_those_who_own_both(a in labels(), b in labels(), users in subsequence(&["a", "b", "c"], 0..=3)) {
        let users = owners(&users);
        prop_assert_eq!(a.join(&b).is_owned_within(&users), a.is_owned_within(&users) && b.is_owned_within(&users));
    }

    #[test]
    fn a_label_survives_json(label in labels()) {
        prop_assert_eq!(serde_json::from_str::<Label>(&serde_json::to_string(&label)?)?, label);
    }
}

#[test]
fn a_domain_covers_its_own_addresses_only() {
    let readers = [Reader::from("*@Acme.test")].into_iter().collect();
    let label = Label::new(Integrity::Trusted, Confidentiality::Private).read_by(readers);
    assert!(label.is_readable_by(&"A@ACME.test".into()));
    for other in ["a@acme.test.evil.test", "a@sub.acme.test", "a@evil.test@acme.test", "acme.test"] {
        assert!(!label.is_readable_by(&other.into()), "{other}");
    }
}

#[test]
fn contradictory_labels_are_refused() {
    for text in [
        r#"{"integrity":"trusted"}"#,
        r#"{"integrity":"trusted","confidentiality":"public","readers":["ops"]}"#,
        r#"{"integrity":"trusted","confidentiality":"private","principals":[{"tenant_id":"t","user_id":"u"}]}"#,
        r#"{"integrity":"trusted","confidentiality":"user_identity","principals":[{"tenant_id":"","user_id":"u"}]}"#,
    ] {
        assert!(serde_json::from_str::<Label>(text).is_err(), "{text}");
    }
}

#[test]
fn too_many_owners_become_unknown() {
    let base = Label::new(Integrity::Trusted, Confidentiality::UserIdentity);
    let owned = |user: usize| base.clone().owned_by(&owners(&[&user.to_string()]));
    let full = (1..1024).fold(owned(0), |all, user| all.join(&owned(user)));
    assert_eq!(full.principals().len(), 1024);
    assert_eq!(full.join(&owned(1024)), base);
}
