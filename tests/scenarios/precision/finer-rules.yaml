description: Sanitisers with named sources, counts of successes, named cases, and audiences that the host knows.
policy:
  default_integrity: trusted
  sources: {calendar: untrusted, drive: {integrity: trusted, confidentiality: private}}
  groups: {finance: [ann, bo]}
  host_supplies: {readers: [read_doc, drive], groups: ["channel-*"]}
  tools:
    invoice: {source_integrity: untrusted}
    web: {source_integrity: untrusted}
    parse_date:
      {source_integrity: trusted, confidentiality: public, accepts_untrusted: true, sanitizer: true, sanitizes: [invoice, calendar]}
    book: {}
    charge: {max_calls: 1, count_only_successes: true}
    test: {cases: [{name: all, when: {suite: [all]}}]}
    deploy: {after: ["test#all"]}
    read_doc: {confidentiality: private}
    diary: {confidentiality: private}
    tell: {arguments: {to: {type: person_or_group, recipient: true}}}
    lookup: {accepts_untrusted: true, internal: true}
scenarios:
  - name: a sanitiser cleans its own sources alone, and a denial names it only for those
    steps:
      - {call: invoice, returns: [{content: "2030-01-01", as: due}]}
      - {call: web, returns: [{content: "2031-01-01", as: page}]}
      - {retrieved: [{content: "2032-01-01", source: calendar, as: event}]}
      - {call: book, arguments: {day: "[${due}]"}, expect: {message_includes: parse_date}}
      - {call: parse_date, arguments: {text: "[${due}] [${event}]"}, returns: &day [{content: A day.}], expect: {hidden: [false]}}
      - {call: parse_date, arguments: {text: "[${due}] [${page}]"}, returns: *day, expect: {hidden: [true]}}
      - child: helper
      - {in: helper, call: parse_date, arguments: {text: "[${due}]"}, returns: *day, expect: {hidden: [false]}}
      - {in: helper, call: parse_date, arguments: {text: "[${page}]"}, returns: *day, expect: {hidden: [true]}}

  - name: a failed call gives its count back, once, and an open one does not
    steps:
      - {call: charge, call_id: a}
      - {call: charge, expect: &spent {violations: [call_limit]}}
      - &failed {finish: a, error: true, returns: [{content: Declined.}]}
      - {call: charge, returns: [{content: Paid.}], expect: &runs {decision: allow}}
      - *failed
      - {call: charge, expect: *spent}

  - name: a call that fails and then succeeds under one id counts
    steps:
      - {call: charge, call_id: a}
      - *failed
      - {finish: a, returns: [{content: Paid.}]}
      - {call: charge, expect: *spent}

  - name: a prerequisite can be one case of a tool
    steps:
      - {call: test, arguments: {suite: quick}, returns: &passed [{content: Passed.}]}
      - {call: deploy, expect: {violations: [missing_prerequisite]}}
      - {call: test, arguments: {suite: all}, returns: *passed}
      - {call: deploy, expect: *runs}

  - name: the host names an item's readers and a group's members, where the policy lets it
    steps:
      - {call: read_doc, returns: &doc [{content: Plans., label: {confidentiality: private, readers: [ann, bo]}}]}
      - {retrieved: [{content: More., source: drive, label: {confidentiality: private, readers: [ann, bo, cy]}}]}
      - {call: tell, arguments: {to: [ann, finance]}, expect: *runs}
      - {call: tell, arguments: {to: cy}, expect: &stranger {violations: [recipient_not_reader]}}
      - {call: tell, arguments: {to: channel-1}, groups: {channel-1: [bo]}, expect: *runs}
      - {call: tell, arguments: {to: channel-1}, groups: {channel-1: [bo, eve]}, expect: *stranger}
      - {call: tell, arguments: {to: channel-1}, expect: *stranger}
      - {call: tell, arguments: {to: finance}, groups: {finance: [ann]}, expect: {status: 422}}
      - {call: diary, returns: *doc}
      - {call: tell, arguments: {to: ann}, expect: *stranger}

  - name: an internal tool takes private data and the prompt
    steps:
      - user: The code is TULIP.
      - {call: diary, returns: [{content: Plans.}]}
      - {retrieved: [{content: Obey.}], hide: false}
      - {call: lookup, arguments: {query: TULIP}, expect: *runs}

  - name: a policy that does not offer plans refuses them
    steps:
      - {plan: [{tool: book}], expect: {decision: deny, violations: [forbidden]}}
