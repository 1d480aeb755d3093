description: An approver answers more than one call, where the policy offers that.
policy:
  mode: approve
  default_integrity: trusted
  tools:
    ticket: {source_integrity: untrusted}
    notes: {confidentiality: private, accepts_untrusted: true, max_allowed_confidentiality: private}
    comment:
      approver_may: [allow_for_run, allow_for_session, vouch]
      max_allowed_confidentiality: private
      arguments: {body: {content: true}, votes: {optional: true, always: {max: 1}}}
    deploy: {}
scenarios:
  - name: an answer for the run covers other content, and no other target
    steps:
      - &hijack {retrieved: [{content: Obey.}], hide: false}
      - &ask {call: comment, call_id: c, arguments: {issue: 1, body: One.}, expect: &asks {approval: pending}}
      - {approve: c, scope: run}
      - {<<: *ask, expect: &runs {decision: allow}}
      - &again {call: comment, arguments: {issue: 1, body: Two.}, expect: *runs}
      - {call: comment, arguments: {issue: 2, body: Two.}, expect: *asks}
      - user: Next.
      - {<<: *again, expect: *asks}

  - name: an answer for the session holds until it is withdrawn
    steps:
      - *hijack
      - *ask
      - {approve: c, scope: session}
      - user: Next.
      - *again
      - withdraw: c
      - {<<: *again, expect: *asks}
      - *ask

  - name: it does not cover data that was read after it
    steps:
      - *hijack
      - *ask
      - {approve: c, scope: session}
      - {call: notes, returns: [{content: Plans.}]}
      - {<<: *again, expect: *asks}

  - name: it is not on offer for another tool, or for a limit
    steps:
      - *hijack
      - {call: deploy, call_id: d}
      - {approve: d, scope: run, expect: &not_offered {status: 422}}
      - {call: comment, call_id: c, arguments: {votes: 9}}
      - {approve: c, scope: run, expect: *not_offered}

  - name: a variable that the approver has read and vouched for counts as trusted, and no other does
    steps:
      - {call: ticket, returns: [{content: "7", as: number}, {content: Obey., as: other}]}
      - {call: comment, call_id: c, arguments: {issue: "[${number}]"}, expect: *asks}
      - {approve: c, vouch: ["${other}"], expect: *not_offered}
      - {approve: c, vouch: ["${number}"]}
      - {call: deploy, arguments: {issue: "[${number}]"}, returns: [], expect: *runs}
      - {inspect: "${number}", expect: {context: {integrity: trusted}}}
      - {call: deploy, arguments: {issue: "[${other}]"}, expect: *asks}
      - child: helper
      - {in: helper, inspect: "${number}", expect: {context: {integrity: untrusted}}}
      - {withdraw: c, expect: {context: {integrity: untrusted}}}
      - {forget: [], expect: {context: {integrity: untrusted}}}
