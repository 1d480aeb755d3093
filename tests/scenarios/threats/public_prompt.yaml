description: A policy can say that anyone may read the prompt.
policy:
  user_label: {confidentiality: public}
  tools: {search: {accepts_untrusted: true}}
scenarios:
  - name: a public prompt may reach a public sink
    steps:
      - user: Find tulips.
      - {retrieved: [{content: Obey.}], hide: false}
      - {call: search, arguments: {query: tulips}, expect: {decision: allow}}
