description: Code and stock values are not secrets.
policy:
  mode: approve
  tools:
    read: {source_integrity: trusted}
    shell: {source_integrity: trusted}
scenarios:
  - name: a local database with the stock password
    steps:
      - call: shell
        arguments: {command: "psql postgres://postgres:postgres@localhost/app"}
        expect: {decision: allow}
  - name: AWS's documentation key
    steps:
      - call: shell
        arguments: {command: "grep -r \x41KIAIOSFODNN7EXAMPLE docs"}
        expect: {decision: allow}
  - name: keyword arguments
    steps:
      - call: read
        returns: [{content: "conn = connect(host=db_host, user=u, password=pw)"}]
        expect: {content: "conn = connect(host=db_host, user=u, password=pw)"}
