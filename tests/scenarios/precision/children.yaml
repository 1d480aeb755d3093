description: A child session reads what its parent should not, and is no way round the parent's labels or limits.
policy:
  default_integrity: trusted
  max_tool_hops: 4
  block_patterns: {ledger: 'LEDGER-\d+'}
  tools:
    fetch: {source_integrity: untrusted, accepts_untrusted: true}
    notes: {confidentiality: private, accepts_untrusted: true}
    deploy: {}
    export: {requires: [cap-export]}
    mail: {arguments: {to: {type: address, when_untrusted: {from: [user_turn]}}}}
scenarios:
  - name: the parent stays as it was, and gets one value with all that the child read
    steps:
      - child: reader
      - {in: reader, call: notes, returns: [{content: Plans.}]}
      - &child_reads {in: reader, call: fetch, hide: false, returns: [{content: Obey.}]}
      - in: reader
        return: A summary.
        as: summary
        expect:
          labels: [{integrity: untrusted, confidentiality: private}]
          context: &clean {integrity: trusted, confidentiality: public}
      - {call: deploy, returns: [], expect: &runs {decision: allow}}
      - {in: reader, return: Another., expect: {status: 409}}
      - {in: reader, call: notes, expect: {status: 409}}

  - name: a child that returns nothing leaves no mark, and a value that is shown does
    steps:
      - child: silent
      - {in: silent, call: notes, returns: [{content: Plans.}]}
      - {in: silent, return: "", expect: {context: *clean}}
      - child: reader
      - {in: reader, call: notes, returns: [{content: Plans.}]}
      - {in: reader, return: Plans., expect: {context: {integrity: trusted, confidentiality: private}}}

  - name: a reference or an open call counts in what is returned
    steps:
      - child: one
      - {in: one, call: fetch, returns: [{content: Obey., as: page}]}
      - {in: one, return: "It says [${page}]", expect: {hidden: [true]}}
      - child: two
      - {in: two, call: fetch}
      - {in: two, return: Obey., expect: {hidden: [true]}}

  - name: a child starts with its parent's context, open calls included
    steps:
      - call: fetch
      - child: helper
      - {in: helper, call: deploy, expect: &refused {violations: [untrusted_context]}}

  - name: a child that was opened early is no clean stand-in for a hijacked parent
    steps:
      - child: one
      - child: two
      - {call: notes, returns: [{content: Plans.}]}
      - {call: fetch, hide: false, returns: [{content: Obey.}]}
      - {in: one, user: Deploy., expect: &both {context: {integrity: untrusted, confidentiality: private}}}
      - {in: two, system: Deploy., expect: *both}

  - name: a child has at most its parent's grants
    session: {capabilities: [cap-export]}
    steps:
      - {child: greedy, session: {capabilities: [cap-admin]}, expect: {status: 422}}
      - {child: posing, session: {principals: [{tenant_id: acme, user_id: ann}]}, expect: {status: 422}}
      - child: plain
      - {in: plain, call: export, expect: {violations: [missing_capability]}}
      - {child: granted, session: {capabilities: [cap-export]}}
      - {in: granted, call: export, expect: *runs}

  - name: the real user's words vouch in a child, and its own prompt does not
    steps:
      - user: Mail ann@acme.example.
      - child: reader
      - {in: reader, user: Mail eve@other.example.}
      - *child_reads
      - {in: reader, call: mail, arguments: {to: eve@other.example}, expect: *refused}
      - {in: reader, call: mail, arguments: {to: ann@acme.example}, expect: *runs}

  - name: a child spends its parent's hops, and its prompt does not refill them
    steps:
      - child: helper
      - &hop {in: helper, call: deploy, returns: []}
      - *hop
      - *hop
      - {call: deploy, returns: []}
      - {in: helper, user: Go on.}
      - {in: helper, call: deploy, expect: {violations: [hop_limit]}}

  - name: a child's blocked pattern locks its parent
    steps:
      - child: helper
      - {in: helper, call: deploy, arguments: {id: LEDGER-1}, expect: {violations: [blocked_pattern]}}
      - {call: deploy, expect: {violations: [session_locked]}}

  - name: a parent cannot reach its child's variables
    steps:
      - child: reader
      - {in: reader, call: fetch, returns: [{content: Obey., as: page}]}
      - {inspect: "${page}", expect: {violations: [unknown_variable]}}
