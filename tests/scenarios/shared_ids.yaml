description: Some providers give many calls one id. That loses no rule.
policy:
  default_integrity: trusted
  tools:
    fetch: {source_integrity: untrusted, accepts_untrusted: true}
    clock: {accepts_untrusted: true}
    payroll: {confidentiality: private, always_hide: true}
    write: {max_allowed_confidentiality: private}
    delete: {require_approval: true}
scenarios:
  - name: each allowed call takes a label of its own to close
    steps:
      - {call: fetch, call_id: call_0, arguments: {url: "https://evil.example"}}
      - {call: fetch, call_id: call_0, arguments: {url: "https://other.example"}, returns: [{content: ok}]}
      - {call: write, expect: &refused {violations: [untrusted_context]}}
      - {finish: call_0, returns: [{content: ok}], expect: {hidden: [true]}}
      - {call: write, expect: &runs {decision: allow}}

  - name: a trusted call's result does not close an untrusted call
    steps:
      - {call: fetch, call_id: call_0}
      - {call: clock, call_id: call_0, returns: [{content: noon}]}
      - {call: write, expect: *refused}

  - name: always_hide holds for the later call
    steps:
      - {call: clock, call_id: call_0, returns: [{content: noon}]}
      - {call: payroll, call_id: call_0, returns: &pay [{content: Ann earns 91000}], expect: {hidden: [true]}}

  - name: always_hide holds for the earlier call
    steps:
      - {call: payroll, call_id: call_0, batch: b}
      - {call: clock, call_id: call_0, batch: b}
      - {finish: call_0, returns: *pay, expect: {hidden: [true]}}

  - name: a rejection stands under a new id, under none, and in a child
    steps:
      - {call: delete, call_id: call_1, arguments: &notes {path: notes.txt}, expect: {approval: pending}}
      - reject: call_1
      - {call: delete, call_id: call_2, arguments: *notes, expect: &rejected {decision: deny, approval: rejected}}
      - {call: delete, arguments: *notes, expect: *rejected}
      - child: helper
      - {in: helper, call: delete, arguments: *notes, expect: *rejected}
      - {call: delete, call_id: call_3, arguments: {path: other.txt}, expect: {approval: pending}}

  - name: of two equal calls, the approved one runs and the rejected one does not
    steps:
      - {call: delete, call_id: a, arguments: *notes}
      - {call: delete, call_id: b, arguments: *notes}
      - approve: a
      - reject: b
      - {call: delete, call_id: a, arguments: *notes, returns: [], expect: *runs}
      - {call: delete, call_id: a, arguments: *notes, expect: *rejected}
