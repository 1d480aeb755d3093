using System.Runtime.CompilerServices;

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

    public static void Equal(object? expected, object? actual) =>
        That($"{expected}" == $"{actual}", $"{actual} is {expected}");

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
