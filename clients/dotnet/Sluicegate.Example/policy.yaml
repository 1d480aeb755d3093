tools:
  read_issue: {source_integrity: untrusted, accepts_untrusted: true}
  post_comment: {source_integrity: trusted, requires: [cap-egress]}
