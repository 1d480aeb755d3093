"""The real service, as a child process."""

from pathlib import Path

import sluicegate
from launcher import Sluicegate

POLICY = Path(__file__).with_name("policy.yaml")


class Service(Sluicegate):
    def __init__(self, folder, policy=POLICY, *flags):
        super().__init__(folder, policy, *flags)

    def __enter__(self):
        self.start()
        self.client = sluicegate.Client(self.url, self.token)
        self.approver = sluicegate.Client(self.url, self.approver_token)
        return self

    def __exit__(self, *error):
        self.kill()

    def pending(self, session_id):
        return self.approver.approvals(session_id=session_id, status="pending")

    def events(self, session_id, **fields):
        events = self.client.audit(session_id=session_id)
        return [event for event in events if fields.items() <= event.items()]

    def failed_calls(self, session_id):
        return len(self.events(session_id, error=True))
