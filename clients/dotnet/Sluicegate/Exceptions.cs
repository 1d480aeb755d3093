using System.Text.Json.Nodes;

namespace Sluicegate;

/// <summary>The base of every error here. No message holds content.</summary>
public class SluicegateException(string message, Exception? innerException = null)
    : Exception(message, innerException);

/// <summary>The service gave no answer, so nothing was allowed.</summary>
public sealed class UnreachableServiceException : SluicegateException
{
    internal UnreachableServiceException(Uri url, Exception cause)
        : base($"Sluicegate is unreachable at {url} ({cause.Message}). " +
               "No tool runs and no result is released until it answers.", cause)
    {
    }
}

/// <summary>The service answered with a fault instead of a decision.</summary>
public sealed class ServiceException : SluicegateException
{
    internal ServiceException(int status, string detail)
        : base($"Sluicegate answered {status}: {detail}") => Status = status;

    /// <summary>The HTTP status.</summary>
    public int Status { get; }
}

/// <summary>The service refused. <see cref="Exception.Message"/> is written for the model.</summary>
public sealed class DeniedException : SluicegateException
{
    internal DeniedException(JsonObject reply, Approval? latest = null)
        : base((string?)reply["message"] ?? "Sluicegate refused this call.")
    {
        Violations = Violation.AllIn(reply);
        CallId = (string?)reply["call_id"];
        Stop = (bool?)reply["stop"] ?? false;
        Approval = latest ?? (reply["approval"] is { } approval ? new Approval(approval) : null);
    }

    /// <summary>Every reason for the refusal.</summary>
    public IReadOnlyList<Violation> Violations { get; }

    /// <summary>The id with which to repeat the call once it is approved.</summary>
    public string? CallId { get; }

    /// <summary>Whether to end the tool loop.</summary>
    public bool Stop { get; }

    /// <summary>The question to a person, if the policy asks one.</summary>
    public Approval? Approval { get; }
}

/// <summary>The tool threw. Give the model <see cref="Shown"/>.</summary>
public sealed class ToolFailedException : SluicegateException
{
    internal ToolFailedException(string tool, JsonNode? shown, Exception original)
        : base($"The tool {tool} threw {original.GetType().Name}.") => (Shown, Original) = (shown, original);

    /// <summary>The error's text, labelled like a result.</summary>
    public JsonNode? Shown { get; }

    /// <summary>For the host alone. It is not the inner exception, which <c>ToString</c> would quote.</summary>
    public Exception Original { get; }
}
