description: A quarantine answer is as untrusted as its inputs, but for the few bits that the policy reveals.
policy:
  quarantine: {max_revealed_bits: 1}
  tools:
    fetch: {}
    post: {source_integrity: trusted, arguments: {body: {content: true}}}
scenarios:
  - name: a summary is hidden, and can be forwarded as content alone
    steps:
      - &page {call: fetch, returns: [{content: A long page., as: page}]}
      - {quarantine: Summarise this., variables: ["${page}"], answer: Short., as: summary, expect: {hidden: [true]}}
      - {call: post, arguments: {body: "[${summary}]"}, returns: [], expect: {arguments: {body: Short.}}}
      - {call: post, arguments: {to: "[${summary}]"}, expect: {violations: [untrusted_arguments]}}

  - name: a choice is shown while bits are left
    steps:
      - *page
      - &urgent
        quarantine: Is it urgent?
        variables: ["${page}"]
        schema: {type: boolean}
        answer: true
        expect: {content: true, context: {integrity: trusted}}
      - {<<: *urgent, expect: {hidden: [true]}}
