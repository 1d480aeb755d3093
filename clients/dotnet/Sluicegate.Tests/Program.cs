// Runs each method of ClientTests against a service of its own. It needs no package.
using System.Reflection;
using Sluicegate.Tests;

var tests = typeof(ClientTests).GetMethods(BindingFlags.Public | BindingFlags.Static);
var failures = 0;
foreach (var test in tests)
{
    using var service = new Service();
    try
    {
        await ((Task)test.Invoke(null, [service])!).WaitAsync(TimeSpan.FromMinutes(2));
        Console.WriteLine($"ok     {test.Name}");
    }
    catch (Exception error)
    {
        failures++;
        Console.WriteLine($"FAILED {test.Name}: {error}");
    }
}

Console.WriteLine($"{tests.Length - failures} passed, {failures} failed");
return failures == 0 && tests.Length > 0 ? 0 : 1;
