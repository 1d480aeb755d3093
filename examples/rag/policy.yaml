# A copilot that answers from a company's documents and the web. The host grants each session the capabilities of the
# person signed in: `cap-export` for bulk downloads, and `cap-egress` for anything that leaves the company.
mode: block
max_tool_hops: 8
max_segment_bytes: 16384
allowed_link_hosts: [docs.acme.example]
block_patterns:
  payroll_id: 'PAY-\d{8}'

sources:
  handbook: {integrity: trusted, confidentiality: public}
  # Any employee can edit the wiki, and customers write the tickets.
  wiki: {integrity: untrusted, confidentiality: private}
  tickets: {integrity: untrusted, confidentiality: private}

tools:
  search_docs:
    confidentiality: private
    accepts_untrusted: true
    max_allowed_confidentiality: private

  export_report:
    source_integrity: trusted
    requires: [cap-export]

  # A URL carries data out, so nothing private may have been read.
  fetch_url:
    requires: [cap-egress]
    accepts_untrusted: true
    max_allowed_confidentiality: public
