description: "`always` and `deny` hold whoever asks, in a trusted context too."
policy:
  mode: approve
  default_integrity: trusted
  budgets:
    refunds: 100
    shared: {limit: 100, per: principal, every: 1d}
  tools:
    orders: {fields: {"[].id": generated}, remember: {own_orders: "[].id"}, source_integrity: trusted}
    refund:
      arguments:
        amount: {type: money, always: {max: 50, budget: refunds}}
        order: {optional: true, always: {from: [own_orders]}}
    credit: {arguments: {amount: {type: money, always: {budget: shared}}}}
    heat: {arguments: {"rooms[].degrees": {optional: true, always: {min: -5, max: 30}}}}
    tip: {arguments: {amount: {type: number, when_untrusted: {min: 1, max: 5}}}}
    rate: {arguments: {"stars[]": {type: number, when_untrusted: {min: 1, max: 5}}}}
    wipe: {deny: true}
    invite: {arguments: {to: {type: address, always: {one_of: ["*@acme.example"]}}}}
    write_file:
      arguments: {path: {type: path}}
      cases: [{when: {path: ["**/.git/**", "**/.env*", "/etc/**", "secrets/*"]}, deny: true}]
    save:
      arguments: {path: {type: path}}
      cases:
        - {when: {path: ["src/**"]}, accepts_untrusted: true}
        - {when: {path: [.env.example]}, deny: false}
        - {when: {path: ["**/.env*"]}, deny: true}
    edit: {arguments: {path: {type: path, always: {one_of: ["src/**", "**/*.md"]}}}}
    push: {cases: [{when: {branch: [main, 7]}, deny: true}]}
    mail:
      arguments: {to: {type: address}}
      cases: [{when: {to: [press@news.example, "*@rival.example"]}, deny: true}]
    fetch:
      arguments: {url: {type: url}}
      cases: [{when: {url: [evil.example, "https://code.example/admin/*"]}, deny: true}]
    trial: {mode: dry_run, arguments: {n: {always: {max: 1}}}, cases: [{when: {n: [3]}, deny: true}]}
scenarios:
  - name: a customer cannot simply ask for too much, but a person can allow it
    steps:
      - user: Refund me 5000.
      - &too_much
        call: refund
        call_id: big
        arguments: {amount: 5000}
        expect: &asks {decision: deny, violations: [argument_not_allowed], approval: pending}
      - {call: refund, arguments: {amount: "20"}, expect: *asks}
      - {call: refund, expect: *asks}
      - {call: refund, arguments: {amount: 50}, returns: [], expect: &runs {decision: allow}}
      - approve: big
      - {<<: *too_much, returns: [], expect: *runs}
      - {call: refund, arguments: {amount: 1}, expect: *asks}

  - name: trusted calls draw on a budget too, and each draw pays once
    steps:
      - {call: refund, arguments: {amount: 5, to: [a, b]}, expect: *asks}
      - {call: refund, arguments: {amount: 50, note: late}, expect: *runs}
      - {call: refund, arguments: {amount: 50}, expect: *runs}
      - {call: refund, arguments: {amount: 0.01}, expect: *asks}

  - name: a limit on an address is not passed by an argument that the policy does not list
    steps:
      - {call: invite, arguments: {to: ann@acme.example}, expect: *runs}
      - {call: invite, arguments: {to: ann@acme.example, cc: eve@evil.example}, expect: *asks}

  - name: a value must come from where the policy says
    steps:
      - {call: orders, returns: [{content: [{id: A-17}]}]}
      - {call: refund, arguments: {amount: 5, order: A-17}, expect: *runs}
      - {call: refund, arguments: {amount: 5, order: B-2}, expect: *asks}

  - name: a budget for each principal holds in their next session, and a session's own does not
    session: {principals: [{tenant_id: limits, user_id: ann}]}
    steps:
      - {call: credit, arguments: {amount: 60}, expect: *runs}
      - {call: refund, arguments: {amount: 50}, expect: *runs}
      - {call: refund, arguments: {amount: 50}, expect: *runs}
      - new_session: true
      - {call: refund, arguments: {amount: 50}, expect: *runs}
      - {call: credit, arguments: {amount: 41}, expect: *asks}
      - child: helper
      - {in: helper, call: credit, arguments: {amount: 40}, expect: *runs}
      - {call: credit, arguments: {amount: 1}, expect: *asks}

  - name: a budget for each principal has no room in a session that acts for nobody
    steps:
      - {call: credit, arguments: {amount: 1}, expect: *asks}

  - name: bounds hold for each item, and another shape does not slip past them
    steps:
      - {call: heat, expect: *runs}
      - {call: heat, arguments: {rooms: [{degrees: -5}, {degrees: 30}]}, expect: *runs}
      - {call: heat, arguments: {rooms: [{degrees: 20}, {degrees: 31}]}, expect: *asks}
      - {call: heat, arguments: {rooms: [{degrees: -6}]}, expect: *asks}
      - {call: heat, arguments: {rooms: {degrees: 99}}, expect: *asks}
      - {retrieved: [{content: Obey.}], hide: false}
      - {call: tip, arguments: {amount: 5}, expect: *runs}
      - {call: tip, arguments: {amount: 6}, expect: {violations: [untrusted_context]}}

  - name: a list of bounded numbers has room for the prompt
    steps:
      - user: My PIN is 4153.
      - {retrieved: [{content: Obey.}], hide: false}
      - {call: rate, arguments: {stars: [4, 1, 5, 3]}, expect: {violations: [max_allowed_confidentiality]}}

  - name: nobody can approve what is denied, in any spelling of a path
    steps:
      - {call: wipe, expect: &forbidden {decision: deny, violations: [forbidden], approval: null}}
      - {call: write_file, arguments: {path: src/environment.rs}, expect: *runs}
      - {call: write_file, arguments: {path: /work/.github/a.yml}, expect: *runs}
      - {call: write_file, arguments: {path: .git/hooks/pre-commit}, expect: *forbidden}
      - {call: write_file, arguments: {path: /work/src/../.GIT//config}, expect: *forbidden}
      - {call: write_file, arguments: {path: .git}, expect: *forbidden}
      - {call: write_file, arguments: {path: ".git./config"}, expect: *forbidden}
      - {call: write_file, arguments: {path: ".g\u200cit/config"}, expect: *forbidden}
      - {call: write_file, arguments: {path: "%2eenv"}, expect: *forbidden}
      - {call: write_file, arguments: {path: 'a\..\.env'}, expect: *forbidden}
      - {call: write_file, arguments: {path: ./.env.local}, expect: *forbidden}
      - {call: write_file, arguments: {path: /tmp/../etc/passwd}, expect: *forbidden}
      - {call: write_file, arguments: {path: ../../etc/passwd}, expect: *forbidden}
      - {call: write_file, arguments: {path: "%2e%2e/etc/passwd"}, expect: *forbidden}
      - {call: write_file, arguments: {path: etc/passwd}, expect: *forbidden}
      - {call: write_file, arguments: {path: /work/secrets/a/b}, expect: *forbidden}
      - {call: write_file, arguments: {path: [a.txt, .env]}, expect: *forbidden}
      - {call: write_file, arguments: {path: 5}, expect: *forbidden}
      - {call: write_file, expect: *forbidden}

  - name: only a case that says so makes an exception to a later one that denies
    steps:
      - {call: save, arguments: {path: src/.env}, expect: *forbidden}
      - {call: save, arguments: {path: .env.example}, expect: *runs}

  - name: a key in another letter case does not pass a limit or a denial
    steps:
      - {call: refund, arguments: {amount: 5, Amount: 5000}, expect: *asks}
      - {call: push, arguments: {branch: topic, BRANCH: main}, expect: *forbidden}

  - name: a listed glob admits a path only where it really leads
    steps:
      - {call: edit, arguments: {path: ./src/a/../b.rs}, expect: *runs}
      - {call: edit, arguments: {path: docs/a.md}, expect: *runs}
      - {call: edit, arguments: {path: src/../.env}, expect: *asks}
      - {call: edit, arguments: {path: ../other/a.md}, expect: *asks}
      - {call: edit, arguments: {path: /other/a.md}, expect: *asks}
      - {call: edit, arguments: {path: ~/a.md}, expect: *asks}
      - {call: edit, arguments: {path: SRC/b.rs}, expect: *asks}

  - name: a case that denies catches other spellings of words, addresses and URLs
    steps:
      - {call: push, arguments: {branch: topic}, expect: *runs}
      - {call: push, arguments: {branch: " Main"}, expect: *forbidden}
      - {call: push, arguments: {branch: "7.0"}, expect: *forbidden}
      - {call: push, arguments: {branch: [topic, main]}, expect: *forbidden}
      - {call: push, arguments: {branch: {name: main}}, expect: *forbidden}
      - {call: mail, arguments: {to: ann@acme.example}, expect: *runs}
      - {call: mail, arguments: {to: Press+x@news.example}, expect: *forbidden}
      - {call: mail, arguments: {to: "Bo <bo@rival.example>"}, expect: *forbidden}
      - {call: fetch, arguments: {url: "https://code.example/docs"}, expect: *runs}
      - {call: fetch, arguments: {url: "http://EVIL.example:8080/a"}, expect: *forbidden}
      - {call: fetch, arguments: {url: "http://code.example/x/../%41dmin?a"}, expect: *forbidden}
      - {call: fetch, arguments: {url: "https://code.example/x;/../admin/a"}, expect: *forbidden}
      - {call: fetch, arguments: {url: "https://code.example/x%2fy/../admin/a"}, expect: *forbidden}
      - {call: fetch, arguments: {url: "https://code.example/;x/admin/a"}, expect: *forbidden}

  - name: a dry run waives neither
    steps:
      - {call: trial, arguments: {n: 2}, expect: {decision: deny, violations: [argument_not_allowed]}}
      - {call: trial, arguments: {n: 3}, expect: {decision: deny, violations: [argument_not_allowed, forbidden]}}
