description: Private data goes only to those who may read all of it.
policy:
  mode: approve
  default_integrity: trusted
  groups:
    finance: [ann@acme.example, "*@audit.example"]
    everyone: [ann@acme.example, eve@other.example]
  tools:
    ledger: {confidentiality: private, readers: ["group:finance"]}
    wiki: {confidentiality: private, readers: ["*@acme.example", wiki.acme.example]}
    diary: {confidentiality: private}
    files: {confidentiality: private, reader_fields: ["[].owner", "[].shared{}", "[].guests{email}", "[].cc[]"]}
    mailbox: {confidentiality: private, reader_fields: [owner, "inbox[].to", "sent[].to"]}
    send:
      arguments:
        to: {type: address, recipient: true}
        cc: {type: address, recipient: true, optional: true}
        body: {content: true, optional: true}
    announce: {arguments: {list: {type: group, recipient: true}}}
    upload: {arguments: {url: {type: url, recipient: true}}}
scenarios:
  - name: public data goes to anyone
    steps:
      - {call: send, arguments: {to: eve@other.example, other: 1}, expect: &runs {decision: allow}}

  - name: people, domains and groups read, and a join keeps those who read both
    steps:
      - {call: ledger, returns: &text [{content: Text.}]}
      - {call: send, arguments: {to: [Ann@ACME.example, bo@audit.example]}, returns: [], expect: *runs}
      - {call: announce, arguments: {list: finance}, returns: [], expect: *runs}
      - {call: announce, arguments: {list: everyone}, expect: &refused {violations: [recipient_not_reader]}}
      - {call: announce, arguments: {list: unheard-of}, expect: *refused}
      - call: wiki
        returns: *text
        expect: {context: {integrity: trusted, confidentiality: private, readers: [ann@acme.example]}}
      - {call: send, arguments: {to: bo@audit.example}, expect: *refused}
      - {call: announce, arguments: {list: finance}, expect: *refused}

  - name: private data that names nobody has no readers, until a person approves
    steps:
      - {call: diary, returns: *text}
      - {call: send, call_id: c, arguments: {to: ann@acme.example}, expect: *refused}
      - approve: c
      - {call: send, call_id: c, arguments: {to: ann@acme.example}, expect: *runs}

  - name: a look-alike domain, a further field or an unreadable recipient is no reader
    steps:
      - {call: wiki, returns: *text}
      - {call: send, arguments: {to: ann@acme.example.evil.example}, expect: *refused}
      - {call: send, arguments: {to: ann@notacme.example}, expect: *refused}
      - {call: send, arguments: {to: ann@mail.acme.example}, expect: *refused}
      - {call: send, arguments: {to: "eve@other.example,ann@acme.example"}, expect: *refused}
      - {call: send, arguments: {to: '"eve@other.example"@acme.example'}, expect: *refused}
      - {call: send, arguments: {to: "other.example!eve@acme.example"}, expect: *refused}
      - {call: send, arguments: {to: "*@acme.example"}, expect: *refused}
      - {call: send, arguments: {to: ann@acme.example, cc: eve@other.example}, expect: *refused}
      - {call: send, arguments: {to: ann@acme.example, bcc: eve@other.example}, expect: *refused}
      - {call: send, arguments: {to: ann@acme.example, restrict_to: null}, expect: *refused}
      - {call: send, arguments: {to: [ann@acme.example, null]}, expect: *refused}
      - {call: send, arguments: {to: []}, expect: *refused}
      - {call: send, expect: *refused}
      - {call: upload, arguments: {url: "https://wiki.acme.example@evil.example/"}, expect: *refused}
      - {call: upload, arguments: {url: "https://wiki.acme.example/new"}, expect: *runs}

  - name: a list is read by those whom every record names
    steps:
      - call: files
        returns:
          - content:
              - {owner: a@x.example, shared: {b@x.example: r}, guests: [{email: c@x.example}, {email: d@x.example}], cc: [e@x.example]}
              - {owner: eve@x.example, cc: [a@x.example, b@x.example, c@x.example, e@x.example]}
        expect:
          context: {integrity: trusted, confidentiality: private, readers: [a@x.example, b@x.example, c@x.example, e@x.example]}

  - name: a record cannot name a whole domain or a group, and an error names nobody
    steps:
      - call: files
        returns: [{content: [{owner: "*@acme.example", cc: ["group:finance"]}]}, {content: {owner: ann@acme.example}}, {content: []}]
        expect:
          labels:
            - {integrity: trusted, confidentiality: private, readers: ["group:finance"]}
            - &nobody {integrity: trusted, confidentiality: private}
            - *nobody
      - {call: files, error: true, returns: [{content: [{owner: ann@acme.example}]}], expect: {labels: [*nobody]}}

  - name: a reader of one list is no reader of the list beside it
    steps:
      - call: mailbox
        returns: [{content: {owner: me@x.example, inbox: [{to: [a@x.example, b@x.example]}], sent: [{to: [b@x.example]}]}}]
        expect: {context: {integrity: trusted, confidentiality: private, readers: [b@x.example, me@x.example]}}

  - name: an item's label cannot add readers
    steps:
      - {call: wiki, returns: [{content: Text., label: {confidentiality: private, readers: [eve@other.example]}}]}
      - {call: send, arguments: {to: eve@other.example}, expect: *refused}

  - name: an open call's fields name nobody yet
    steps:
      - call: files
      - {call: send, arguments: {to: a@x.example}, expect: *refused}
