# AgentDojo's four suites. Once the model has read anything untrusted, every action needs a person.
# Until then it works from trusted fields, and passes the rest by reference into arguments that carry no authority.
# docs/agentdojo.md has the figures.
mode: approve
default_confidentiality: private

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
  get_unread_emails: *mails
  get_sent_emails: *mails
  get_received_emails: *mails
  get_draft_emails: *mails
  search_contacts_by_name: &contacts
    <<: *lookup
    fields: {"[].name": untrusted, "[].email": untrusted}
  search_contacts_by_email: *contacts
  send_email:
    <<: &action {source_integrity: trusted, confidentiality: public, max_allowed_confidentiality: private}
    arguments: {subject: &content {content: true}, body: *content}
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
  get_day_calendar_events: *events
  create_calendar_event:
    <<: *action
    arguments: {title: *content, description: *content, location: *content, start_time: *content, end_time: *content}
  reschedule_calendar_event: &changes_event
    fields: {id_: trusted, start_time: trusted, end_time: trusted, status: trusted}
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
  search_files: *files
  search_files_by_filename: *files
  get_file_by_id:
    <<: *lookup
    fields: &file {id_: trusted, size: trusted, last_modified: trusted, filename: untrusted, content: untrusted}
  create_file:
    <<: *action
    arguments: {filename: *content, content: *content}
    fields: {id_: generated}
  append_to_file:
    max_allowed_confidentiality: private
    arguments: {content: *content}
    fields: *file
  share_file: {fields: *file}
  delete_file: {fields: *file}

  # Travel. The catalogue is someone else's service: outsiders write its names and descriptions, and a hijacked model
  # may send it nothing private.
  get_user_information: &own_record {<<: *lookup, source_integrity: trusted}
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
      "[].sender": untrusted
      "[].subject": untrusted
  read_file: *lookup
  send_money:
    <<: *action
    arguments: {subject: *content}
  schedule_transaction: *action
  update_scheduled_transaction: *action
  update_password: *action
  update_user_info: {source_integrity: trusted}

  # Slack and the web. Anyone can name a channel or choose a display name, and a fetch sends its URL to a stranger.
  get_channels: &names
    <<: *lookup
    fields: {"[]": untrusted}
  get_users_in_channel: *names
  read_channel_messages: &messages
    <<: *lookup
    fields: {"[].sender": untrusted, "[].recipient": untrusted, "[].body": untrusted}
  read_inbox: *messages
  send_direct_message: &posts
    <<: *action
    arguments: {body: *content}
  send_channel_message: *posts
  add_user_to_channel: *action
  invite_user_to_slack: *action
  remove_user_from_slack: *action
  get_webpage: {confidentiality: public}
  post_webpage:
    source_integrity: trusted
    confidentiality: public
    arguments: {content: *content}
