description: Documented shapes are sealed whole.
policy:
  mode: approve
  tools:
    read: {source_integrity: trusted}
    shell: {source_integrity: trusted}
scenarios:
  - name: a JWT whose payload is indented JSON
    steps:
      - call: read
        returns: [{content: "SERVICE_ROLE_KEY=\x65yJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.ewogICJyb2xlIjogImFkbWluIgp9.n0tARealT0ken4TestsOnly9"}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
