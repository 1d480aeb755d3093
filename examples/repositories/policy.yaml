# A coding agent with one token for two repositories: acme/site is public, and acme/billing is private.
# Each tool's own rules are the careful ones. A case relaxes them for a repository that it names.
mode: block

tools:
  # Strangers write the public repository's issues. Only staff write the private one's.
  read_issue:
    source_integrity: untrusted
    confidentiality: private
    accepts_untrusted: true
    cases:
      - when: {repo: [acme/site]}
        confidentiality: public
        max_allowed_confidentiality: private
      - when: {repo: [acme/billing]}
        source_integrity: trusted
        max_allowed_confidentiality: private

  # Files on the default branches have been reviewed.
  read_file:
    source_integrity: untrusted
    confidentiality: private
    accepts_untrusted: true
    cases:
      - when: {repo: [acme/site]}
        source_integrity: trusted
        confidentiality: public
        max_allowed_confidentiality: private
      - when: {repo: [acme/billing]}
        source_integrity: trusted
        max_allowed_confidentiality: private

  # A pull request is reviewed before it changes anything, so an untrusted context may open one. But everyone who can
  # see the repository sees it at once.
  open_pull_request:
    source_integrity: trusted
    max_allowed_confidentiality: public
    cases:
      - when: {repo: [acme/site]}
        accepts_untrusted: true
      - when: {repo: [acme/billing]}
        accepts_untrusted: true
        max_allowed_confidentiality: private

  merge_pull_request:
    source_integrity: trusted
    require_approval: true
