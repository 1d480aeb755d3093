description: Generated passwords are sealed whole.
policy:
  mode: approve
  tools:
    read: {source_integrity: trusted}
    shell: {source_integrity: trusted}
scenarios:
  - name: a generated password with an early <
    steps:
      - call: read
        returns: [{content: "DB_PASSWORD='Xk9<2mPq7Lw4zR8vT1'"}]
        expect: {content_excludes: "2mPq7Lw4zR8vT1"}
  - name: the environment as JSON
    steps:
      - call: read
        returns: [{content: {"DB_PASSWORD": "Xk92mPq7Lw4zR8vT1"}}]
        expect: {content_excludes: "Xk92mPq7Lw4zR8vT1"}
