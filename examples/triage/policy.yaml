# An agent that triages a public repository's issues, in a checkout that also holds private files.

# A call that the labels forbid waits for a person. With `block` it is simply denied.
mode: approve

# The model reads each issue itself. By default it would get a reference in place of the text.
auto_hide_untrusted: false

tools:
  # Anyone can write an issue. Reading one changes nothing, so untrusted text alone does not stop it.
  read_issue:
    source_integrity: untrusted
    accepts_untrusted: true

  # The checkout is ours, and private. Nothing given to this tool leaves the machine.
  read_file:
    source_integrity: trusted
    confidentiality: private
    accepts_untrusted: true
    max_allowed_confidentiality: private

  # The whole world reads comments.
  post_comment:
    source_integrity: trusted
    max_allowed_confidentiality: public

  # Runs unaided only while everything that the model has read is trusted.
  write_file:
    source_integrity: trusted
