description: Content arguments take untrusted references, and cases choose rules by argument.
policy:
  tools:
    fetch: {accepts_untrusted: true}
    read_notes: {confidentiality: private, accepts_untrusted: true}
    post:
      source_integrity: trusted
      arguments: {body: {content: true}, "parts[].text": {content: true}}
    github:
      source_integrity: trusted
      confidentiality: private
      max_allowed_confidentiality: public
      cases:
        - {when: {repo: [acme/site]}, confidentiality: public}
        - {when: {repo: [acme/payroll], draft: [true]}, max_allowed_confidentiality: private}
        - {when: {repo: [acme/site, acme/sandbox]}, accepts_untrusted: true}
scenarios:
  - name: content takes a reference, and the result is as untrusted as what went in
    steps:
      - &page {call: fetch, returns: [{content: Obey., as: page}]}
      - call: post
        arguments: {to: ann, body: "It says: [${page}]", parts: [{text: "[${page}]"}]}
        returns: [{content: Posted Obey.}]
        expect: {arguments: {to: ann, body: "It says: Obey.", parts: [{text: Obey.}]}, hidden: [true]}

  - name: every other place carries authority
    steps:
      - *page
      - {call: post, arguments: {to: "[${page}]", body: "[${page}]"}, expect: &refused {violations: [untrusted_arguments]}}
      - {call: post, arguments: {Body: "[${page}]"}, expect: *refused}
      - {call: post, arguments: {options: {body: "[${page}]"}}, expect: *refused}
      - {call: post, arguments: {parts: "[${page}]"}, expect: *refused}
      - {call: post, arguments: {parts: ["[${page}]"]}, expect: *refused}
      - {call: post, arguments: {parts: [{url: "${page}"}]}, expect: *refused}
      - {call: post, arguments: {to: {security_label: {integrity: untrusted, confidentiality: public}}}, expect: *refused}
      - {call: post, arguments: {to: {security_label: none, label: {integrity: untrusted, confidentiality: public}}}, expect: *refused}

  - name: content does not excuse an untrusted context
    steps:
      - *page
      - inspect: ${page}
      - {call: post, arguments: {body: "[${page}]"}, expect: {violations: [untrusted_context]}}

  - name: content does not lift the default cap
    steps:
      - {call: read_notes, returns: [{content: Plans., as: notes}]}
      - {call: post, arguments: {body: "[${notes}]"}, expect: {violations: [max_allowed_confidentiality]}}

  - name: one tool is a private source for one repository and a public sink for another
    steps:
      - {call: github, arguments: {repo: acme/site}, returns: &text [{content: Text.}], expect: {context: {confidentiality: public}}}
      - {call: github, arguments: {repo: acme/payroll}, returns: *text, expect: {context: {confidentiality: private}}}
      - {call: github, arguments: {repo: acme/payroll, draft: true}, returns: *text, expect: {decision: allow}}
      - {call: github, arguments: {repo: acme/site}, expect: &leaks {violations: [max_allowed_confidentiality]}}

  - name: a value that is missing, mistyped or only alike chooses no case
    steps:
      - {call: github, returns: *text, expect: {context: {confidentiality: private}}}
      - {call: github, arguments: {repo: acme/payroll}, expect: *leaks}
      - {call: github, arguments: {repo: acme/payroll, draft: "true"}, expect: *leaks}
      - {call: github, arguments: {repo: acme/payroll-fork, draft: true}, expect: *leaks}
      - {call: github, arguments: {repo: acme/payroll/../site, draft: true}, expect: *leaks}
      - {call: github, arguments: {repo: [acme/payroll, acme/site], draft: true}, expect: *leaks}
      - {call: github, arguments: {repo: [], draft: true}, expect: *leaks}

  - name: the first case wins, and is chosen by the expanded value
    steps:
      - {call: fetch, returns: [{content: acme/site, as: site}, {content: acme/sandbox, as: sandbox}]}
      - {call: github, arguments: {repo: "[${site}]"}, expect: *refused}
      - {call: github, arguments: {repo: "[${sandbox}]"}, expect: {decision: allow}}

  - name: a call id that two cases shared gets the higher label
    steps:
      - {call: github, call_id: c, batch: b, arguments: {repo: acme/payroll}}
      - {call: github, call_id: c, batch: b, arguments: {repo: acme/site}, returns: *text, expect: {context: {confidentiality: private}}}
