using System.Text.Json.Nodes;

namespace Sluicegate;

/// <summary>An owner of <c>user_identity</c> data.</summary>
public sealed record Principal(string TenantId, string UserId);

/// <summary>One reason for a denial. <paramref name="Hint"/> is for the operator.</summary>
/// <param name="Type">Such as <c>untrusted_context</c>.</param>
/// <param name="Message">What is wrong.</param>
/// <param name="Hint">What to change in the policy.</param>
public sealed record Violation(string Type, string Message, string? Hint)
{
    internal static IReadOnlyList<Violation> AllIn(JsonObject reply) =>
    [
        .. (reply["violations"]?.AsArray() ?? []).Select(each =>
            new Violation(each.Text("type"), each.Text("message"), (string?)each?["hint"])),
    ];
}

/// <summary>How to make one call.</summary>
public sealed record CallOptions
{
    /// <summary>The model's id for the call. Repeat it to collect an approval.</summary>
    public string? CallId { get; init; }

    /// <summary>Names the model response that holds the call. Its calls do not count against each other.</summary>
    public string? Batch { get; init; }

    /// <summary>How long to wait for a person's decision. By default the call is denied at once.</summary>
    public TimeSpan Wait { get; init; }
}

// The types below are not records, since a record's ToString would print their content.

/// <summary>An allowed call.</summary>
public sealed class Permit
{
    internal Permit(JsonObject reply) =>
        (CallId, Arguments) = (reply.Text("call_id"), reply["arguments"]!.DeepClone().AsObject());

    /// <summary>What to pass to <see cref="SluicegateSession.LabelAsync"/>.</summary>
    public string CallId { get; }

    /// <summary>What to run the tool on. References are expanded, so the model must never see it.</summary>
    public JsonObject Arguments { get; }
}

/// <summary>What the model may see of one item.</summary>
public sealed class Admitted
{
    // A copy has no parent, so the caller can put it in a document of their own.
    internal Admitted(JsonNode? item) => (Content, Fate) = (item?["content"]?.DeepClone(), item.Text("fate"));

    /// <summary>The item, or what stands for it. Secrets are sealed even in one that is shown.</summary>
    public JsonNode? Content { get; }

    /// <summary><c>shown</c>, <c>partly_shown</c>, <c>hidden</c> or <c>dropped</c>.</summary>
    public string Fate { get; }
}

/// <summary>A question to a person.</summary>
public sealed class Approval
{
    internal Approval(JsonNode? reply) =>
        (Id, Status, Details) = (reply.Text("id"), reply.Text("status"), reply!.AsObject());

    /// <summary>The id that the service gave it.</summary>
    public string Id { get; }

    /// <summary>Pending, approved, rejected, used, expired, cancelled or replaced, in lower case.</summary>
    public string Status { get; }

    /// <summary>Whether a person has yet to decide.</summary>
    public bool IsPending => Status == "pending";

    /// <summary>The whole reply. An approver's holds the arguments and violations.</summary>
    public JsonObject Details { get; }
}

/// <summary>An answer prepared for the user.</summary>
public sealed class Output
{
    internal Output(JsonObject reply) =>
        (Display, Allowed, Violations) = (reply.Text("display"), reply.Allows(), Violation.AllIn(reply));

    /// <summary>Always safe to deliver, and for the user alone.</summary>
    public string Display { get; }

    /// <summary>False if something had to be withheld.</summary>
    public bool Allowed { get; }

    /// <summary>Why it was withheld.</summary>
    public IReadOnlyList<Violation> Violations { get; }
}

internal static class Replies
{
    public static string Text(this JsonNode? reply, string field) =>
        (string?)reply?[field] ?? throw new SluicegateException($"Sluicegate's reply has no {field}.");

    public static bool Allows(this JsonObject reply) => (string?)reply["decision"] == "allow";
}
