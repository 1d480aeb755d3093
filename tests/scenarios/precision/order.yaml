description: "`after` and `max_calls`, which neither a person nor `dry_run` waives."
policy:
  mode: approve
  default_integrity: trusted
  tools:
    test: {}
    lint: {}
    deploy: {after: [test, lint], max_calls: 1}
    trial: {mode: dry_run, after: [test], max_calls: 0}
    "sms_*": {max_calls: 2, cases: [{when: {to: [oncall]}, max_calls: 1}, {when: {to: [self]}, confidentiality: public}]}
scenarios:
  - name: a tool runs once, after both others have succeeded
    steps:
      - {call: test, returns: &passed [{content: Passed.}]}
      - {call: deploy, expect: &early {violations: [missing_prerequisite], approval: null}}
      - {call: lint, returns: *passed}
      - {call: deploy, error: true, returns: [{content: Failed.}], expect: &runs {decision: allow}}
      - user: Again.
      - {call: deploy, expect: &spent {violations: [call_limit], approval: null}}

  - name: a call that is open, failed or shares its id has not succeeded
    steps:
      - {call: lint, returns: *passed}
      - {call: test, call_id: t}
      - {call: deploy, expect: *early}
      - {finish: t, error: true, returns: [{content: Failed.}]}
      - {call: deploy, expect: *early}
      - {call: lint, call_id: c}
      - {call: test, call_id: c, returns: *passed}
      - {call: deploy, expect: *early}

  - name: a count is not dodged by a batch, a reused id, another name, a case or a child
    steps:
      - {call: sms_a, call_id: c, batch: b, expect: *runs}
      - {call: sms_a, call_id: c, batch: b, arguments: {to: self}, expect: *runs}
      - {call: sms_a, call_id: c, batch: b, expect: *spent}
      - {call: sms_b, arguments: {to: self}, expect: *spent}
      - child: helper
      - {in: helper, call: sms_a, expect: *spent}
      - {in: helper, call: sms_a, arguments: {to: oncall}, expect: *runs}
      - {call: sms_a, arguments: {to: oncall}, expect: *spent}

  - name: a dry run keeps both
    steps:
      - {call: trial, expect: {decision: deny, violations: [missing_prerequisite, call_limit]}}
