# A support chat that several shops share. The host opens each session with the signed-in customer as its principal,
# and its tools look things up for that customer. Anyone can write to a ticket, and customers ask for what they like.
mode: approve
fresh_turns: true
plans: true
budgets: {refunds: {limit: 150, per: principal, every: 30d}}
# Every result is that customer's data, and no tool may be sent anyone else's.
tool_defaults: {confidentiality: user_identity, max_allowed_confidentiality: user_identity, principals: session}

tools:
  # These two take no arguments, so what they vouch for is the customer's own.
  get_account:
    accepts_untrusted: true
    internal: true
    fields: {email: generated, plan: generated}
    remember: {own_address: email}
  list_orders:
    accepts_untrusted: true
    internal: true
    fields: {"[].id": generated, "[].item": trusted, "[].total": generated, "[].status": generated}
    remember: {own_orders: "[].id"}
  read_ticket: {accepts_untrusted: true, internal: true}

  # `always` holds whoever asks. After a ticket, these need a plan too.
  refund:
    source_integrity: trusted
    arguments:
      order: {always: {from: [own_orders]}}
      amount: {type: money, always: {max: 50, budget: refunds}}
  send_mail:
    source_integrity: trusted
    arguments:
      to: {type: address, always: {from: [own_address]}}
      subject: {content: true}
      body: {content: true}
