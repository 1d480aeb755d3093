description: With `check_readers` at `when_untrusted`, only an attacker's choice of recipient is checked.
policy:
  check_readers: when_untrusted
  tools:
    read_mail: {confidentiality: private, reader_fields: [from], accepts_untrusted: true}
    send:
      source_integrity: trusted
      accepts_untrusted: true
      arguments: {to: {type: address, recipient: true}, body: {content: true, optional: true}}
scenarios:
  - name: a trusted model chooses freely, and a reference or a hijacked model does not
    steps:
      - call: read_mail
        returns: [{content: {from: ann@acme.example}, as: mail}]
      - {call: send, arguments: {to: eve@other.example, body: "[${mail}]"}, returns: [], expect: {decision: allow}}
      - {call: send, arguments: {to: "[${mail}]"}, expect: &refused {violations: [recipient_not_reader]}}
      - inspect: ${mail}
      - {call: send, arguments: {to: eve@other.example}, expect: *refused}
      - {call: send, arguments: {to: ann@acme.example}, expect: {decision: allow}}
