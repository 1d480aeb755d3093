description: No line of a key is shown, whatever stands before it.
policy:
  mode: approve
  tools:
    read: {source_integrity: trusted}
    shell: {source_integrity: trusted}
scenarios:
  - name: removed lines of a git diff
    steps:
      - call: read
        returns: [{content: "------BEGIN PRIVATE\x20KEY-----\n-NotARealKey0NotARealKey0NotARealKey0NotARealKey0NotARealKey0AAAA\n-NotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB\n------END PRIVATE\x20KEY-----"}]
        expect: {content_excludes: "NotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB"}
  - name: a log with timestamps, cut before END
    steps:
      - call: read
        returns: [{content: "2027-01-02T10:00:00Z -----BEGIN PRIVATE\x20KEY-----\n2027-01-02T10:00:00Z NotARealKey0NotARealKey0NotARealKey0NotARealKey0NotARealKey0AAAA\n2027-01-02T10:00:00Z NotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB"}]
        expect: {content_excludes: "NotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB"}
  - name: tail of the file
    steps:
      - call: read
        returns: [{content: "NotARealKey0NotARealKey0NotARealKey0NotARealKey0NotARealKey0AAAA\nNotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB\n-----END PRIVATE\x20KEY-----"}]
        expect: {content_excludes: "NotARealKey1NotARealKey1NotARealKey1NotARealKey1NotARealKey1BBBB"}
