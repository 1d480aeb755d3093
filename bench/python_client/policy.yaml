tools:
  read_issue: {source_integrity: untrusted, accepts_untrusted: true}
