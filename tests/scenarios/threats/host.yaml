description: The host is honest, but crashes or makes mistakes.
policy:
  tools:
    fetch: {accepts_untrusted: true}
    deploy: {source_integrity: trusted}
scenarios:
  - name: a result that was never labelled counts as read
    steps:
      - call: fetch
      - user: Carry on.
      - {call: deploy, expect: {decision: deny, violations: [untrusted_context]}}

  - name: a crashed loop cannot be resumed by another worker
    steps:
      - {call: fetch, worker: first, returns: [{content: page}]}
      - {call: deploy, worker: second, expect: {decision: deny, violations: [run_interrupted], stop: true}}

  - name: a denied call has no result to label
    steps:
      - {call: run_shell, call_id: shell, expect: {decision: deny}}
      - {finish: shell, returns: [{content: done}], expect: {status: 409}}
