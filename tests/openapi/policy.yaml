mode: approve
max_tool_hops: 100000
block_patterns: {ledger: "LEDGER-\\d+"}
sources:
  main: {integrity: untrusted, confidentiality: private}
tools:
  deploy: {require_approval: true, approver_may: [allow_for_run]}
  post_comment: {}
  "*": {accepts_untrusted: true}
