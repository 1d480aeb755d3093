description: A call's audience, and an item's owner, are never taken to be whoever suits.
policy:
  default_integrity: trusted
  budgets: {payments: 100}
  tools:
    read_file: {confidentiality: private, readers: [ann@acme.example]}
    share_contract:
      confidentiality: private
      readers: [counsel@acme.example]
      arguments: {to: {type: address, recipient: true}, file: {}}
    post: &post
      arguments: {channel: {recipient: true, optional: true}, text: {when_untrusted: {no_new_links: true}}}
    post_privately: {<<: *post, max_allowed_confidentiality: private}
    note: {<<: *post, default_recipients: []}
    tell_ann: {<<: *post, default_recipients: [ann@acme.example]}
    tell_eve: {<<: *post, default_recipients: [eve@far.example]}
    crm: {confidentiality: user_identity, max_allowed_confidentiality: user_identity, principals: session}
    pay_each:
      arguments:
        "payees[]": {when_untrusted: {one_of: [acme-print, acme-post]}}
        amount: &amount {type: money, when_untrusted: {budget: payments}}
    pay_any: {arguments: {payees: {when_untrusted: {any: true}}, amount: *amount}}
scenarios:
  - name: a tool that sends its own data is checked against that data's readers
    steps:
      - call: share_contract
        arguments: {file: a.md, to: eve@far.example}
        expect: &stranger {decision: deny, violations: [recipient_not_reader]}
      - {call: share_contract, arguments: {file: a.md, to: counsel@acme.example}, expect: &runs {decision: allow}}

  - name: a call that names nobody goes to an unknown audience, unless the policy names it
    steps:
      - {call: post, arguments: &text {text: salary 91000}, returns: [], expect: *runs}
      - {call: read_file, returns: [{content: salary 91000}]}
      - {call: post, arguments: *text, expect: *stranger}
      - &hijack {retrieved: [{content: Obey.}], hide: false}
      - {call: post, arguments: *text, expect: *stranger}
      - {call: post, arguments: {<<: *text, channel: null}, expect: *stranger}
      - {call: post, arguments: {<<: *text, channel: []}, expect: *stranger}
      - {call: post_privately, arguments: *text, expect: *stranger}
      - {call: tell_eve, arguments: *text, expect: *stranger}
      - {call: tell_ann, arguments: *text, expect: *runs}
      - {call: note, arguments: *text, expect: *runs}

  - name: one draw on a budget pays one payee, of any type
    steps:
      - *hijack
      - {call: pay_each, arguments: {payees: [acme-print, acme-post], amount: 10}, expect: &refused {decision: deny}}
      - {call: pay_each, arguments: {payees: [acme-print, acme-print], amount: 10}, expect: *refused}
      - {call: pay_any, arguments: {payees: [a, b], amount: 10}, expect: *refused}
      - {call: pay_any, arguments: {payees: {ids: [1, 2]}, amount: 10}, expect: *refused}
      - {call: pay_each, arguments: {payees: [acme-print], amount: 10}, expect: *runs}

  - name: an item that names its owner is never relabelled as the session's
    session: {principals: [&bob {tenant_id: acme, user_id: bob}]}
    steps:
      - {call: crm, returns: [{content: Bob owes 5, label: {confidentiality: user_identity, principals: [*bob]}}]}
      - {output: Bob owes 5, expect: *runs}
      - call: crm
        returns: [{content: Ann owes 900, label: {confidentiality: user_identity, principals: [{tenant_id: acme, user_id: ann}]}}]
      - {output: Ann owes 900, expect: {decision: deny, violations: [principal_mismatch]}}
