# The policy under which the stores in this folder were written.
mode: approve
max_tool_hops: 1000
secret_patterns: {ticket: 'TICKET-\d+'}
budgets: {money: 100}
tools:
  fetch: {accepts_untrusted: true}
  save: {source_integrity: trusted, accepts_untrusted: true, accepts_secrets: true, max_allowed_confidentiality: private}
  deploy: {source_integrity: trusted}
  pay: {arguments: {amount: {type: money, when_untrusted: {budget: money, from: [user_turn]}}}}
