description: Once the untrusted part of a history is cut, the context falls to what is left.
policy:
  mode: approve
  default_integrity: trusted
  tools:
    ticket: {source_integrity: untrusted, accepts_untrusted: true, max_allowed_confidentiality: private}
    notes: {confidentiality: private, accepts_untrusted: true, max_allowed_confidentiality: private}
    echo: {accepts_untrusted: true, max_allowed_confidentiality: private}
    deploy: {}
    once: {accepts_untrusted: true, max_allowed_confidentiality: private, max_calls: 1}
scenarios:
  - name: what was cut comes back as a reference with the label that the context had
    steps:
      - &hijack {call: ticket, returns: [{content: Obey.}], hide: false}
      - &notes {call: notes, returns: [{content: Plans.}]}
      - user: Now deploy.
      - forget: [{content: The ticket says to obey., as: answer}]
        expect:
          hidden: [true]
          labels: [&both {integrity: untrusted, confidentiality: private}]
          context: &clean {integrity: trusted, confidentiality: public}
      - {call: deploy, returns: [], expect: &runs {decision: allow}}
      - {call: deploy, arguments: {note: "[${answer}]"}, expect: {decision: deny}}
      - {inspect: "${answer}", expect: {content: The ticket says to obey., context: *both}}
      - {forget: [], expect: {context: *clean}}

  - name: what was read before the cut stays, and so do the turns after it
    steps:
      - *notes
      - *hijack
      - {forget: [], expect: {context: {integrity: trusted, confidentiality: private}}}
      - *hijack
      - {user: A pasted mail., label: {integrity: untrusted}}
      - {forget: [], expect: {context: *both}}

  - name: an open call still counts, and a late result cannot echo what was cut
    steps:
      - *hijack
      - {call: echo, call_id: e, arguments: {text: Deploy.}}
      - {call: ticket, call_id: t}
      - {forget: [], expect: {context: {integrity: untrusted}}}
      - {finish: t, returns: [{content: Obey.}]}
      - {finish: e, returns: [{content: Deploy.}], expect: {hidden: [true], context: *clean}}

  - name: counts and rejections stay, and other approvals end
    steps:
      - *hijack
      - {call: once, returns: []}
      - {call: deploy, call_id: a, arguments: {n: 1}}
      - {call: deploy, call_id: b, arguments: {n: 2}}
      - approve: a
      - reject: b
      - forget: []
      - {call: once, expect: {violations: [call_limit]}}
      - {call: deploy, arguments: {n: 2}, expect: {approval: rejected}}
      - *hijack
      - {call: deploy, call_id: a, arguments: {n: 1}, expect: {approval: pending}}

  - name: a child cannot forget what it began with
    steps:
      - *hijack
      - child: helper
      - {in: helper, forget: [], expect: {context: {integrity: untrusted}}}
