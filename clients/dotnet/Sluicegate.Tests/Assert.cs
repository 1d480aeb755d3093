using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Sluicegate.Tests;

internal static class Assert
{
    public static void That(bool condition, [CallerArgumentExpression(nameof(condition))] string text = "")
    {
        if (!condition)
        {
            throw new InvalidOperationException($"Not true: {text}");
        }
    }

    /// <summary>Compares as JSON, so null is not "" and 0 is not "0".</summary>
    public static void Equal(object? expected, object? actual)
    {
        var (wanted, got) = (JsonSerializer.Serialize(expected), JsonSerializer.Serialize(actual));
        That(wanted == got, $"{got} is {wanted}");
    }

    public static async Task<T> Throws<T>(Task task) where T : Exception
    {
        try
        {
            await task;
        }
        catch (T error)
        {
            return error;
        }

        throw new InvalidOperationException($"No {typeof(T).Name} was thrown.");
    }
}
