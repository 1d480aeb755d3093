# The label, capability and tool rules of /check-call, for a caller that keeps the session itself.
package gate

rank := {"public": 0, "private": 1, "user_identity": 2}

tool := data.tools[input.tool]

untrusted if input.context.integrity == "untrusted"

default_cap := "public" if untrusted

else := "private"

violations contains "unknown_tool" if not tool

violations contains "untrusted_context" if {
	untrusted
	tool
	not tool.accepts_untrusted
}

violations contains "max_allowed_confidentiality" if {
	rank[input.context.confidentiality] > rank[object.get(tool, "max_allowed_confidentiality", default_cap)]
}

violations contains "missing_capability" if {
	some capability in tool.requires
	not capability in input.capabilities
}

reply := {"decision": "allow", "arguments": input.arguments} if count(violations) == 0

else := {"decision": "deny", "violations": violations}
