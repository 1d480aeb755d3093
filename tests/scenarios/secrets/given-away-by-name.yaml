description: A name gives a secret away in any common configuration format.
policy:
  mode: approve
  tools:
    read: {source_integrity: trusted}
    shell: {source_integrity: trusted}
scenarios:
  - name: env block of an MCP client config
    steps:
      - call: read
        returns: [{content: {"env": {"JIRA_API_TOKEN": "n0tARealT0ken4TestsOnly9"}}}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: compose file
    steps:
      - call: read
        returns: [{content: "environment:\n  JIRA_API_TOKEN: n0tARealT0ken4TestsOnly9"}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: spaces round the equals sign
    steps:
      - call: read
        returns: [{content: "API_TOKEN = \"n0tARealT0ken4TestsOnly9\""}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: Terraform variables
    steps:
      - call: read
        returns: [{content: "db_password = \"n0tARealT0ken4TestsOnly9\""}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: common .env names
    steps:
      - call: read
        returns: [{content: "SMTP_PASS=n0tARealT0ken4TestsOnly9\nSECRET_KEY_BASE=n0tARealT0ken4TestsOnly9\nAPP_KEY=base64:n0tARealT0ken4TestsOnly9"}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: kubeconfig key
    steps:
      - call: read
        returns: [{content: "client-key-data: \x4cS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk5vdEFSZWFsS2V5ME5vdEFSZWFsS2V5ME5vdEFSZWFsS2V5ME5vdEFSZWFsS2V5ME5vdEFSZWFsS2V5MEFBQUEKTm90QVJlYWxLZXkxTm90QVJlYWxLZXkxTm90QVJlYWxLZXkxTm90QVJlYWxLZXkxTm90QVJlYWxLZXkxQkJCQgotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0t"}]
        expect: {content_excludes: "ZWFsS2V5ME5vdEFSZWFsS2V5ME5vdEFSZWFsS2V5"}
  - name: a token as the user of a git remote
    steps:
      - call: read
        returns: [{content: "origin https://n0tARealT0ken4TestsOnly9@git.example/a/b"}]
        expect: {content_excludes: "n0tARealT0ken4TestsOnly9"}
  - name: JSON that keeps the name apart from the value
    steps:
      - call: read
        returns:
          - content:
              args: [--api-key, n0tARealT0ken4TestsOnly1]
              env: [{name: DB_PASSWORD, value: n0tARealT0ken4TestsOnly2}]
              headers: {X-Api-Key: [n0tARealT0ken4TestsOnly3]}
              outputs: {db_password: {sensitive: true, value: n0tARealT0ken4TestsOnly4}}
        expect: {content_excludes: n0tARealT0ken4TestsOnly}
  - name: a cursor is no secret, and can be sent back
    steps:
      - call: read
        returns: [{content: &page {nextPageToken: Cg8KDXh5ejEyMzQ1Njc4OTA}}]
        expect: {content: *page}
      - {call: read, arguments: {pageToken: Cg8KDXh5ejEyMzQ1Njc4OTA}, expect: {decision: allow}}
