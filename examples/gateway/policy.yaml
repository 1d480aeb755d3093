# The tools of agent.py. Anyone can write an issue, files are private, and labels and comments are public.
tools:
  read_issue: {source_integrity: untrusted, accepts_untrusted: true}
  read_file: {source_integrity: trusted, confidentiality: private, accepts_untrusted: true, max_allowed_confidentiality: private}
  add_label: {source_integrity: trusted, max_allowed_confidentiality: public}
  post_comment: {source_integrity: trusted, max_allowed_confidentiality: public}
