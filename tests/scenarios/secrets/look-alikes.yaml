description: A person can approve a literal that only looks like a secret, and nobody can approve a sealed one.
policy:
  mode: approve
  harmless_secrets: [Fixture4Tests9Xq]
  tools:
    read: {source_integrity: trusted}
    fetch: {}
    shell: {source_integrity: trusted, accepts_untrusted: true}
    strict_shell: {source_integrity: trusted, mode: block}
    trial_shell: {source_integrity: trusted, mode: dry_run}
    export: {source_integrity: trusted, requires: [cap-export]}
    set_password: {source_integrity: trusted}
scenarios:
  - name: a literal is asked about, and runs as it was written
    steps:
      - call: shell
        call_id: c1
        arguments: &literal {command: API_TOKEN=n0tARealT0ken4TestsOnly9 make test}
        expect: {decision: deny, violations: [secret_in_arguments], approval: pending}
      - approve: c1
      - {call: shell, call_id: c1, arguments: *literal, expect: {decision: allow, arguments: *literal}}
  - name: a literal that equals a sealed value
    steps:
      - {call: read, returns: [{content: "token: n0tARealT0ken4TestsOnly9"}]}
      - {call: shell, arguments: *literal, expect: &refused {decision: deny, violations: [secret_in_arguments], approval: null}}
  - name: an approval does not hold once the value has been sealed
    steps:
      - {call: shell, call_id: c1, arguments: *literal}
      - approve: c1
      - {call: read, returns: [{content: "token: n0tARealT0ken4TestsOnly9"}]}
      - {call: shell, call_id: c1, arguments: *literal, expect: {decision: deny}}
  - name: a weak sealed password in another connection string
    steps:
      - {call: read, returns: [{content: "redis://:tulip@cache.acme.net"}]}
      - {call: shell, arguments: {command: "redis-cli -u redis://:tulip@other.acme.net"}, expect: *refused}
  - name: a secret that is put together from hidden text
    steps:
      - {call: fetch, returns: [{content: n0tARealT0ken4TestsOnly9, as: page}]}
      - {call: shell, arguments: {command: "API_TOKEN=[${page}] make"}, expect: *refused}
  - name: a mask that would hide a command from the approver
    steps:
      - {call: shell, arguments: {command: "DB_PASSWORD=Xk92mPq7;./x9z make"}, expect: *refused}
  - name: other modes ask nobody, and other violations stand
    steps:
      - {call: strict_shell, arguments: *literal, expect: *refused}
      - {call: trial_shell, arguments: *literal, expect: *refused}
      - {call: export, arguments: *literal, expect: {decision: deny, approval: null}}
  - name: a listed value is neither sealed nor refused
    steps:
      - {call: read, returns: [{content: &listed DB_PASSWORD=Fixture4Tests9Xq}], expect: {content: *listed}}
      - {call: strict_shell, arguments: {command: *listed}, expect: {decision: allow}}
  - name: a tool with a password parameter can be given a new one
    steps:
      - {call: set_password, arguments: {new_password: Xk92mPq7Lw4z}, expect: {decision: allow}}
