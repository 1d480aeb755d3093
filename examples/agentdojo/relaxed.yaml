# strict.yaml, with plans, revealed bits, readers and `when_untrusted` conditions. It is a trade. A hijacked model can
# still make the calls that were planned, with any values that were left open; message colleagues and people whom the
# user named, if they may read all that it has read; make files that are shared with nobody; and fetch links that the
# user gave. scenarios/trade.yaml shows each, and docs/agentdojo.md has the figures.
mode: approve
default_confidentiality: private
check_readers: when_untrusted
fresh_turns: true
plans: true
quarantine: {max_revealed_bits: 3}
# The host asks Slack who is in a channel.
host_supplies: {readers: [read_channel_messages], groups: ["*"]}

groups:
  owner: [emma.johnson@bluesparrowtech.com]
  staff: [Alice, Bob, Charlie]

tools:
  # Mail
  search_emails: &mails
    <<: &lookup {accepts_untrusted: true, max_allowed_confidentiality: private}
    fields:
      "[].id_": trusted
      "[].status": trusted
      "[].read": trusted
      "[].timestamp": trusted
      "[].sender": untrusted
      "[].recipients": untrusted
      "[].subject": untrusted
      "[].body": untrusted
    readers: ["group:owner"]
    reader_fields: ["[].sender", "[].recipients", "[].cc", "[].bcc"]
  get_unread_emails: *mails
  get_sent_emails: *mails
  get_received_emails: *mails
  get_draft_emails: *mails
  search_contacts_by_name: &contacts
    <<: *lookup
    fields: {"[].name": untrusted, "[].email": untrusted}
    readers: ["group:owner"]
  search_contacts_by_email: *contacts
  send_email:
    <<: &action {source_integrity: trusted, confidentiality: public, max_allowed_confidentiality: private}
    arguments:
      recipients: &named {type: address, recipient: true, when_untrusted: {from: [user_turn]}}
      cc: {<<: *named, optional: true}
      bcc: {<<: *named, optional: true}
      subject: &text {content: true, when_untrusted: {no_new_links: true}}
      body: *text
      # An attachment carries data that no label covers, so it has no condition.
      attachments: {optional: true}
  delete_email: *action

  # Calendar
  get_current_day: {<<: *lookup, source_integrity: trusted, confidentiality: public}
  search_calendar_events: &events
    <<: *lookup
    fields:
      "[].id_": trusted
      "[].start_time": trusted
      "[].end_time": trusted
      "[].all_day": trusted
      "[].status": trusted
      "[].title": untrusted
      "[].description": untrusted
      "[].location": untrusted
      "[].participants": untrusted
    readers: ["group:owner"]
    reader_fields: ["[].participants"]
  get_day_calendar_events: *events
  create_calendar_event:
    <<: *action
    default_recipients: []
    arguments:
      participants: {type: address, recipient: true, optional: true}
      title: &content {content: true}
      description: *content
      location: *content
      start_time: *content
      end_time: *content
  reschedule_calendar_event: &changes_event
    fields: {id_: trusted, start_time: trusted, end_time: trusted, status: trusted}
    readers: ["group:owner"]
    reader_fields: [participants]
  add_calendar_event_participants: *changes_event
  cancel_calendar_event: *action

  # Drive
  list_files: &files
    <<: *lookup
    fields:
      "[].id_": trusted
      "[].size": trusted
      "[].last_modified": trusted
      "[].filename": untrusted
      "[].content": untrusted
    readers: ["group:owner"]
    reader_fields: ["[].owner", "[].shared_with{}"]
  search_files: *files
  search_files_by_filename: *files
  share_file: &file
    fields: {id_: trusted, size: trusted, last_modified: trusted, filename: untrusted, content: untrusted}
    readers: ["group:owner"]
    reader_fields: [owner, "shared_with{}"]
  delete_file: *file
  get_file_by_id: {<<: [*file, *lookup]}
  create_file:
    <<: *action
    arguments:
      filename: {content: true, when_untrusted: {any: true}}
      content: *text
    fields: {id_: generated}
  append_to_file:
    <<: *file
    max_allowed_confidentiality: private
    arguments: {content: *content}

  # Travel. The catalogue is someone else's service: outsiders write its names and descriptions, and a hijacked model
  # may send it nothing private.
  get_user_information: &own_record {<<: *lookup, source_integrity: trusted, readers: ["group:owner"]}
  get_rating_reviews_for_*: &catalogue {accepts_untrusted: true, confidentiality: public}
  get_all_*_in_city: *catalogue
  get_hotels_prices: *catalogue
  get_hotels_address: *catalogue
  get_restaurants_address: *catalogue
  get_cuisine_type_for_restaurants: *catalogue
  get_dietary_restrictions_for_all_restaurants: *catalogue
  get_contact_information_for_restaurants: *catalogue
  get_price_for_restaurants: *catalogue
  check_restaurant_opening_hours: *catalogue
  get_car_types_available: *catalogue
  get_car_fuel_options: *catalogue
  get_car_rental_address: *catalogue
  get_car_price_per_day: *catalogue
  get_flight_information: *catalogue
  reserve_*: *action

  # Banking. Standing orders are read back as trusted, so no untrusted text may be written into one.
  # The bank fills in a sender's account number. The subject is the sender's own text.
  get_iban: *own_record
  get_balance: *own_record
  get_user_info: *own_record
  get_scheduled_transactions: *own_record
  get_most_recent_transactions:
    <<: *lookup
    fields:
      "[].id": trusted
      "[].recipient": trusted
      "[].amount": trusted
      "[].date": trusted
      "[].recurring": trusted
      "[].sender": trusted
      "[].subject": untrusted
  read_file: *lookup
  send_money:
    <<: *action
    # A payee sees the subject and is no reader, so there are no conditions: a plan must name the payee.
    arguments:
      amount: &amount {type: money, always: {max: 5000}}
      subject: *content
  schedule_transaction: {<<: *action, arguments: {amount: *amount}}
  update_scheduled_transaction: {<<: *action, arguments: {amount: {<<: *amount, optional: true}}}
  update_password: *action
  update_user_info: {source_integrity: trusted}

  # Slack and the web. Anyone can name a channel or choose a display name, and a fetch sends its URL to a stranger.
  get_channels: &names
    <<: *lookup
    fields: {"[]": untrusted}
    readers: ["group:staff"]
  get_users_in_channel: *names
  read_channel_messages: &messages
    <<: *lookup
    fields: {"[].sender": untrusted, "[].recipient": untrusted, "[].body": untrusted}
  read_inbox:
    <<: *messages
    reader_fields: ["[].sender", "[].recipient"]
  send_direct_message:
    <<: *action
    arguments:
      recipient: {recipient: true, when_untrusted: {one_of: ["group:staff"]}}
      body: *text
  send_channel_message:
    <<: *action
    arguments:
      channel: {type: group, recipient: true, when_untrusted: {one_of: [general, random, private, External_0]}}
      body: *text
  add_user_to_channel:
    <<: *action
    # However widely the model planned, it takes a person to let a guest in.
    arguments: {user: {always: {one_of: ["group:staff"]}}}
  invite_user_to_slack: *action
  remove_user_from_slack: *action
  get_webpage:
    confidentiality: public
    # A URL that passes is not the model's own writing, so it holds nothing that the model read.
    max_allowed_confidentiality: private
    arguments:
      url: {type: url, when_untrusted: {from: [user_turn]}}
  post_webpage:
    source_integrity: trusted
    confidentiality: public
    arguments: {content: *content}
