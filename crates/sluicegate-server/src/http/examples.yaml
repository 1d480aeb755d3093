# An example of each reply, by the name of its schema in openapi.yaml. They tell one story, so they stand together.

SessionReply:
  id: s1
  context: &clean {integrity: trusted, confidentiality: public}
  capabilities: [cap-egress]
  principals: []
  hops: 0
  locked: false
SessionState:
  id: s1
  context: *clean
  capabilities: [cap-egress]
  principals: []
  hops: 1
  locked: false
  open_calls: []
  older_open_calls: 0
  variables:
    - id: var_3f9a1c0e5b7d2468
      label: &untrusted {integrity: untrusted, confidentiality: public}
      origin: {seq: 3, tool: read_issue}
      sealed: false
  next: null
SessionList:
  sessions:
    - {id: s1, owner: agent, status: open, created_at: "2027-01-31T09:00:00Z", active_at: "2027-01-31T09:00:04Z"}
  next: null
PlanReply: {decision: allow, violations: [], context: *clean}
Erased: {erased: [s1]}

LabelReply:
  items: &hidden
    - {content: "[var_3f9a1c0e5b7d2468]", variable: var_3f9a1c0e5b7d2468, fate: hidden, label: *untrusted}
  context: *clean
InspectReply:
  decision: allow
  violations: []
  content: The build fails on arm64.
  label: *untrusted
  context: *untrusted
QuarantineReply: {decision: allow, violations: [], items: *hidden, context: *clean}
OutputReply: {decision: allow, display: "The issue says: The build fails on arm64.", violations: []}
StreamReply: {display: "The issue ", cursor: eyJoZWxkIjoic2Ei….9b1c44e07a5d3f28c6e1b0a97d2f5e83, wait_for: 0}
EnvelopeReply:
  messages:
    - {role: system, content: "Instructions rank in this order: system, developer, user. …"}
    - role: user
      content: '{"channel":"user","label":{"integrity":"trusted","confidentiality":"public"},"content":"Triage issue 42."}'
  context: *clean
ModelTools:
  tools:
    - name: inspect_variable
      description: Read hidden content. …
      parameters: {type: object, properties: {variable_id: {type: string}}, required: [variable_id]}
  instructions: Some content is hidden from you. …

Approval: &approval
  id: apr_5d1f0c9a7be24e6380c1a2b3d4e5f607
  session_id: s1
  agent: agent
  call_id: c7
  tool: post_comment
  status: pending
  created_at: "2027-01-31T09:00:04Z"
  expires_at: "2027-01-31T10:00:04Z"
Approvals: {approvals: [*approval], next: null}

PinsReply: {withheld: ["tool:read"]}
PinChanges:
  changes:
    - id: 9b1c44e07a5d3f28c6e1b0a97d2f5e83
      credential: agent
      server: files
      name: "tool:read"
      pinned: {name: read, description: Reads a file}
      offered: {name: read, description: Reads a file or a URL}

AuditPage:
  events:
    - session_id: s1
      seq: 1
      time: "2027-01-31T09:00:00Z"
      actor: agent
      policy: &policy 5637e9e67d5de496b356473f72006b14
      type: session_created
      capabilities: [cap-egress]
      context: *clean
  next: null
  resume: "1"
Verification: {sessions: 1, events: 9, flaws: [], committed: 9, unaccounted: 0, next: null}
PolicyText: {digest: *policy, text: "tools:\n  post_comment: {}\n"}
Identity: {name: agent, role: agent}

Overview:
  agents:
    - name: agent
      hours: [{start: "2027-01-31T09:00:00Z", allowed: 41, asked: 2, denied: 1}]
      tools: [{tool: post_comment, asked: 2}]
      sources: [{tool: read_issue, asked: 2}]
  complete: true
