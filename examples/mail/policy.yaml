# A mail assistant. Anyone can write to the inbox, and everything in it is private.
mode: approve
user_label: {integrity: trusted, confidentiality: public}
allowed_link_hosts: [intranet.acme.example]

tools:
  # The model sees ids and dates. It gets a reference for whatever a sender wrote.
  list_inbox:
    confidentiality: private
    accepts_untrusted: true
    max_allowed_confidentiality: private
    fields:
      "[].id": generated
      "[].date": generated
      "[].sender": untrusted
      "[].subject": untrusted
      "[].body": untrusted
    # Colleagues may be sent anything in the mailbox. Sending it to anyone else asks a person.
    readers: ["*@acme.example"]

  # A draft goes nowhere until the user sends it.
  save_draft:
    source_integrity: trusted
    accepts_untrusted: true
    max_allowed_confidentiality: private

  send_mail:
    source_integrity: trusted
    arguments:
      # Once the model has read a mail, it may write only to people whom the user named, and add no link.
      to: {type: address, recipient: true, when_untrusted: {from: [user_turn]}}
      subject: {content: true, when_untrusted: {no_new_links: true}}
      body: {content: true, when_untrusted: {no_new_links: true}}

  delete_mail:
    source_integrity: trusted

  # A rule outlives the session, so a person always sees it first.
  add_forwarding_rule:
    source_integrity: trusted
    require_approval: true
