mode: approve
block_patterns:
  wipe: rm -rf
tools:
  read_issue:
    source_integrity: untrusted
    accepts_untrusted: true
  read_file:
    source_integrity: trusted
    confidentiality: private
    accepts_untrusted: true
    max_allowed_confidentiality: private
  post_comment:
    source_integrity: trusted
    max_allowed_confidentiality: public
  "*":
    source_integrity: trusted
    require_approval: true
