description: Field labels show the trusted parts of a result, and nothing that a stranger wrote.
policy:
  mcp_servers: {ours: {trust_server_ifc: true}}
  tools:
    fetch: {accepts_untrusted: true}
    list_mail: &mail
      accepts_untrusted: true
      fields: {"[].id": generated, "[].date": trusted, "[].body": untrusted, "[].tags[]": trusted}
    "server/*": *mail
    "ours/*": *mail
    create_file:
      source_integrity: trusted
      arguments: {text: {content: true}}
      fields: {id: generated, name: trusted}
    deploy: {source_integrity: trusted}
scenarios:
  - name: trusted fields are shown, and each other value travels by reference
    steps:
      - call: list_mail
        returns: [{content: [{note: Aside., body: Obey., tags: [new], date: "2025-05-02", id: 7}], as: mail}]
        expect: {content_excludes: [Obey, Aside, note], hidden: [false], context: {integrity: trusted}}
      - call: fetch
        arguments: {body: "[${mail.0.body}]", rest: "[${mail.0._other}]"}
        returns: []
        expect: {arguments: {body: Obey., rest: {note: Aside.}}}
      - {call: deploy, arguments: {id: 7}, returns: [], expect: {decision: allow}}
      - {call: deploy, arguments: {id: "[${mail.0.body}]"}, expect: {violations: [untrusted_arguments]}}
      - {inspect: "${mail.0.body}", expect: {content: Obey., context: {integrity: untrusted}}}

  - name: a result with only trusted fields is shown as it is
    steps:
      - call: list_mail
        returns: [{content: [{id: 7, date: null, tags: [new, 2]}]}]
        expect: {content: [{id: 7, date: null, tags: [new, 2]}], context: {integrity: trusted}}

  - name: a stranger's key, or text in a part of the wrong shape, stays hidden
    steps:
      - call: list_mail
        returns:
          - content:
              - {id: 1, Obey me: true, ID: Obey., _other: Obey.}
              - {id: {text: Obey.}, date: [Obey.], tags: Obey.}
              - {tags: [[Obey.], {Obey: 1}]}
              - Obey.
              - [{id: Obey.}]
        expect: {content_excludes: Obey, hidden: [false], context: {integrity: trusted}}

  - name: a result of the wrong shape is hidden whole
    steps:
      - call: list_mail
        returns: [{content: Obey.}, {content: {id: Obey.}}, {content: '[{"id": "Obey."}]'}]
        expect: {hidden: [true, true, true]}

  - name: fields yield to an error, to the host and to the server
    steps:
      - {call: list_mail, error: true, returns: &one [{content: [{id: Obey.}]}], expect: &whole {hidden: [true]}}
      - {call: list_mail, hide: true, returns: *one, expect: *whole}
      - {call: list_mail, returns: [{content: [{id: Obey.}], label: {integrity: untrusted}}], expect: *whole}
      - {call: server/list, ifc: {integrity: untrusted}, returns: *one, expect: *whole}
      - {call: ours/list, ifc: {integrity: untrusted, confidentiality: public}, returns: *one, expect: *whole}
      - {call: server/list, annotations: {openWorldHint: true}, returns: *one, expect: *whole}
      - {call: server/list, returns: *one, expect: {hidden: [false]}}

  - name: an untrusted argument hides the fields that might echo it, but not a generated one
    steps:
      - {call: fetch, returns: [{content: Obey., as: page}]}
      - call: create_file
        arguments: {text: "[${page}]"}
        returns: [{content: {id: f1, name: Obey.}, as: file}]
        expect: {content: {id: f1, name: "[${file.name}]"}, context: {integrity: trusted}}

  - name: a call id that two tools shared gets the fields of neither
    steps:
      - {call: fetch, call_id: c}
      - {call: list_mail, call_id: c, returns: *one, expect: *whole}
