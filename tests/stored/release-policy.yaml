# The policy under which record.py writes its stores.
mode: approve
approval_ttl: 366d
secret_patterns: {ticket: 'TICKET-\d+'}
budgets: {money: 100}
tool_defaults: {source_integrity: trusted, max_allowed_confidentiality: private}
tools:
  fetch: {source_integrity: untrusted, accepts_untrusted: true}
  save: {accepts_untrusted: true, accepts_secrets: true}
  once: {accepts_untrusted: true, max_calls: 3}
  deploy: {require_approval: true}
  pay: {arguments: {amount: {type: money, when_untrusted: {budget: money}}}}
