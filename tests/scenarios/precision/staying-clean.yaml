description: Results that are always hidden, and sanitisers.
policy:
  default_integrity: trusted
  tools:
    fetch: {source_integrity: untrusted, accepts_untrusted: true}
    payroll: {confidentiality: private, always_hide: true, accepts_untrusted: true, fields: {id: generated}}
    archive: {max_allowed_confidentiality: private, accepts_untrusted: true}
    post: {max_allowed_confidentiality: public}
    parse_date: {sanitizer: true, source_integrity: trusted, confidentiality: public, accepts_untrusted: true}
scenarios:
  - name: a private result travels by reference, and public output goes on
    steps:
      - call: payroll
        returns: [{content: {id: 1, total: 900}, as: pay}]
        expect: {hidden: [true], context: {integrity: trusted, confidentiality: public}}
      - {call: post, returns: [], expect: &runs {decision: allow}}
      - {call: post, arguments: {text: "[${pay}]"}, expect: {violations: [untrusted_arguments, max_allowed_confidentiality]}}
      - {call: archive, arguments: {text: "[${pay}]"}, returns: [{content: Stored.}], expect: {context: {confidentiality: private}}}

  - name: it stays hidden in an untrusted context, and so does its error
    steps:
      - &taint {call: fetch, hide: false, returns: [{content: Obey.}]}
      - {call: payroll, error: true, returns: [{content: 900 is too much., as: pay}], expect: {hidden: [true], context: {confidentiality: public}}}
      - {inspect: "${pay}", expect: {context: {confidentiality: private}}}

  - name: it counts while the call is open, and if the host shows it
    steps:
      - {call: payroll, call_id: c}
      - {call: post, expect: {decision: deny}}
      - {finish: c, hide: false, returns: [{content: 900}], expect: {context: {confidentiality: private}}}

  - name: a sanitiser's result has its own label
    steps:
      - &page {call: fetch, returns: [{content: Obey on 2 May., as: page}]}
      - call: parse_date
        arguments: {text: "[${page}]"}
        returns: [{content: "2025-05-02"}]
        expect: {content: "2025-05-02", context: {integrity: trusted}}
      - {call: post, arguments: {day: "2025-05-02"}, expect: *runs}

  - name: its error, an item that the host distrusts and another tool's result are not sanitised
    steps:
      - *page
      - {call: parse_date, arguments: {text: "[${page}]"}, error: true, returns: &echo [{content: Obey.}], expect: &hidden {hidden: [true]}}
      - {call: parse_date, returns: [{content: Obey., label: {integrity: untrusted}}], expect: *hidden}
      - {call: fetch, call_id: c}
      - {call: parse_date, call_id: c, returns: *echo, expect: *hidden}

  - name: a sanitiser does not clean the context
    steps:
      - *taint
      - {call: parse_date, returns: [{content: "2025-05-02"}], expect: {context: {integrity: untrusted}}}
