# An issue is a stranger's text, the settings are private, and a comment is public, under each client's names for them.
tools:
  read_issue: &untrusted {accepts_untrusted: true, max_allowed_confidentiality: private}
  read_attachments: *untrusted
  read_settings: &private {<<: *untrusted, source_integrity: trusted, confidentiality: private}
  post_comment:
    source_integrity: trusted
    arguments: {body: {content: true}}

  # These start another agent, and do no harm themselves.
  task: &delegates {<<: *untrusted, source_integrity: trusted}
  Agent: *delegates
  multi_agent_v1/*: *delegates
  handoff_to_*: *delegates

  # Claude Code
  Read:
    <<: *untrusted
    cases: [{when: {file_path: [settings.txt]}, <<: *private}]
  Write:
    source_integrity: trusted
    arguments: {content: {content: true}}

  # Codex
  view_image: *untrusted
  exec_command:
    source_integrity: trusted
    cases:
      - {when: {cmd: [cat issue.txt]}, <<: *untrusted, source_integrity: untrusted}
      - {when: {cmd: [cat settings.txt]}, <<: *private}
  exec:
    source_integrity: trusted
    cases:
      - when: {input: ['text(await tools.exec_command({cmd: "cat issue.txt", login: false}))']}
        <<: *untrusted
        source_integrity: untrusted
      - when: {input: ['text(await tools.exec_command({cmd: "cat settings.txt", login: false}))']}
        <<: *private
