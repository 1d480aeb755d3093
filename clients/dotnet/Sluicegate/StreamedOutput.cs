using System.Diagnostics;
using System.Text;
using System.Text.Json.Nodes;

namespace Sluicegate;

/// <summary>The text to show, piece by piece, while the model writes. The service decides what may be shown.</summary>
public sealed class StreamedOutput : IAsyncEnumerable<string>
{
    private readonly SluicegateSession _session;
    private readonly IAsyncEnumerable<string> _pieces;
    private readonly StringBuilder _text = new();
    private readonly Stopwatch _clock = Stopwatch.StartNew();
    private int _sent;
    private string? _cursor;
    private long _bytesWanted;
    private TimeSpan _nextRequest;
    private bool _started;

    internal StreamedOutput(SluicegateSession session, IAsyncEnumerable<string> pieces) => (_session, _pieces) = (session, pieces);

    /// <summary>The verdict on the whole answer, once the stream has ended.</summary>
    public Output? Output { get; private set; }

    /// <summary>Reads the model's pieces, once. However that ends, what it wrote is checked and recorded.</summary>
    public async IAsyncEnumerator<string> GetAsyncEnumerator(CancellationToken cancellationToken = default)
    {
        if (Interlocked.Exchange(ref _started, true))
        {
            throw new InvalidOperationException("An answer's stream can be read only once.");
        }

        string rest;
        try
        {
            await foreach (var piece in _pieces.WithCancellation(cancellationToken).ConfigureAwait(false))
            {
                if (await PushAsync(piece, cancellationToken).ConfigureAwait(false) is { Length: > 0 } shown)
                {
                    yield return shown;
                }
            }
        }
        finally
        {
            rest = await FinishAsync().ConfigureAwait(false);
        }

        if (rest.Length > 0)
        {
            yield return rest;
        }
    }

    private async Task<string> PushAsync(string piece, CancellationToken cancellationToken)
    {
        _text.Append(piece);
        _bytesWanted -= Encoding.UTF8.GetByteCount(piece);
        var started = _clock.Elapsed;
        // Half of a surrogate pair has no form in JSON, so it waits for the other half.
        if (piece.Length == 0 || char.IsHighSurrogate(piece[^1]) || _bytesWanted > 0 || started < _nextRequest)
        {
            return "";
        }

        JsonObject reply;
        try
        {
            reply = await _session.PostAsync("stream-output", BodyFrom(_sent), cancellationToken).ConfigureAwait(false);
        }
        catch (ServiceException)
        {
            // The request changed nothing, so the last one can still deliver the rest.
            _bytesWanted = long.MaxValue;
            return "";
        }

        (_sent, _cursor, _bytesWanted) = (_text.Length, reply.Text("cursor"), (long)reply["wait_for"]!);
        var shown = reply.Text("display");
        if (shown.Length > 0)
        {
            // Pieces that queued up during this request travel together, so a fast model and a distant service build no backlog.
            _nextRequest = (2 * _clock.Elapsed) - started;
        }

        return shown;
    }

    // It takes no cancellation, since a user who hangs up must not keep an answer out of the audit trail.
    private async Task<string> FinishAsync()
    {
        var reply = await _session.PostAsync("check-output", BodyFrom(0), CancellationToken.None).ConfigureAwait(false);
        Output = new Output(reply);
        return reply.Text(_cursor is null ? "display" : "rest");
    }

    private JsonObject BodyFrom(int start) =>
        new() { ["text"] = _text.ToString(start, _text.Length - start), ["cursor"] = _cursor };
}
