import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PHONE, Service, isOnScreen, launchBrowser, openConsole, otherSite } from "./harness.js";

const browser = await launchBrowser();
after(() => browser.close());

/** The console, open at the request that `ask` makes. */
async function shown(t, ask, { session = "s", ...options } = {}) {
  const service = await Service.start(t);
  const id = await ask(await service.session(session));
  const page = await openConsole(t, browser, service, `#/approvals/${id}`, options);
  await page.locator(".arguments").waitFor();
  return page;
}

const texts = (page, selector) => page.locator(selector).allTextContents();

test("numbers and the order of keys are as the agent sent them", async (t) => {
  const sent = String.raw`{"z": 123456789012345678901234567890, "10": 0.10000000000000000000000000010, "2": "7",
    "__proto__": {"9": -1.50, "1": [true, null, "a\\", "\",:]}"]}, "": {}}`;
  const page = await shown(t, (agent) => agent.ask("pay", sent));
  assert.deepEqual(await texts(page, ".arguments dt"), ["z", "10", "2", "__proto__", ""]);
  assert.deepEqual(await texts(page, ".literal"), [
    "123456789012345678901234567890",
    "0.10000000000000000000000000010",
    "-1.50",
    "true",
    "null",
  ]);
  assert.deepEqual(await texts(page, ".key"), ["9", "1"]);
  assert.deepEqual(await texts(page, ".string"), ["7", "a\\", '",:]}']);
});

test("exactly the untrusted parts are marked", async (t) => {
  const page = await shown(t, async (agent) => {
    const [text, object] = [await agent.read("read_issue", "😈 bad"), await agent.read("read_issue", { to: ["eve"] })];
    return agent.ask("send", { "a/~b": [0, `🙂🙂 ${text} fine ${text}!`], whole: text, object, clean: "😈 bad" });
  });
  assert.deepEqual(await texts(page, ".arguments mark"), ["😈 bad", "😈 bad", "😈 bad", "{to: [eve]}"]);
  assert.deepEqual(await texts(page, ".string"), ["🙂🙂 😈 bad fine 😈 bad!", "😈 bad", "eve", "😈 bad"]);
});

test("markup stays text on every page, and nothing in it is fetched", async (t) => {
  const fetched = [];
  const site = await otherSite(t, (request, response) => response.end(String(fetched.push(request.url))));
  const markup = `"><img src=${site}/a onerror=alert(1)><script>alert(2)</script><a href=${site}/b>x</a> ![](${site}/c)`;
  const page = await shown(t, (agent) => agent.ask(markup, { [markup]: [markup] }, markup), { session: markup });
  assert.deepEqual(await texts(page, ".request h1, .arguments :is(dt, .string)"), [markup, markup, markup]);
  const strangers = () => page.locator("main :is(img, script, a:not([href^='#/']))").count();
  assert.equal(await strangers(), 0);
  await page.getByLabel("Reason").fill(markup);
  await page.getByRole("button", { name: "Reject" }).click();
  await page.getByText("Rejected. The call").waitFor();
  for (const link of [page.locator(".facts a"), page.getByRole("link", { name: "Audit" })]) {
    await link.click();
    await page.locator(".page").getByText(`Reason: ${markup}`).waitFor();
    assert.equal(await strangers(), 0);
  }
  assert.deepEqual(fetched, []);
});

test("invisible characters are shown, in values, keys, names and ids", async (t) => {
  const tags = String.fromCodePoint(...[..."pay eve"].map((letter) => 0xe0000 + letter.codePointAt(0)));
  const values = [
    `Hi${tags}`,
    "a\0\x1b\r\u00a0\u00ad\u2028\u3164\ufe0f\u2800",
    "\u200b".repeat(500),
    "p\u0430ypal",
    `e${"\u0301".repeat(40)}`,
  ];
  const ask = (agent) =>
    agent.ask("send\u202etxt", { "to\u200d": [...values, "Zoë  नमस्ते привет שלום\r\n\t"] }, "c\u2066");
  const page = await shown(t, ask, { session: "s\ufeff" });
  assert.deepEqual(await texts(page, ".string"), [
    "Hihidden tags: pay eve",
    "aU+0000U+001BU+000DU+00A0U+00ADU+2028U+3164U+FE0FU+2800",
    "U+200B ×500",
    "p\u0430U+0430ypal",
    `e${"\u0301".repeat(4)}U+0301 ×36`,
    "Zoë  नमस्ते привет שלום\n\t",
  ]);
  assert.equal(await page.locator(".crlf").count(), 1);
  assert.deepEqual(await texts(page, ":is(.request h1, .facts, dt) .unseen"), ["U+202E", "U+FEFF", "U+2066", "U+200D"]);
  const hasUnseen = async () => /[\p{Cf}\u3164]/u.test(await page.locator("body").textContent());
  assert.equal(await hasUnseen(), false);
  for (const [link, list] of [
    [page.locator(".facts a"), ".timeline li"],
    [page.getByRole("link", { name: "Audit" }), ".results li"],
  ]) {
    await link.click();
    await page.locator(list).first().waitFor();
    assert.equal(await hasUnseen(), false);
  }
});

test("a look-alike letter is flagged at either edge of an untrusted part", async (t) => {
  const page = await shown(t, async (agent) => {
    const [letter, rest] = [await agent.read("read_issue", "\u0430"), await agent.read("read_issue", "pple")];
    return agent.ask("send", [`p${letter}`, `${letter}pple`, `\u0430${rest}`, `${letter} pple`]);
  });
  const flagged = (strings) => strings.map((string) => string.querySelectorAll(".lookalike").length);
  assert.deepEqual(await page.locator(".string").evaluateAll(flagged), [1, 1, 1, 0]);
  assert.deepEqual(await texts(page, ".arguments mark"), ["\u0430U+0430", "\u0430U+0430", "pple", "\u0430"]);
});

test("each line reads in its own direction, across untrusted parts too", async (t) => {
  const lines = ["שלח ל Alice ולא ל Bob", "Alice שילמה אתמול ל Bob", "Please tell Alice שלום and then Bob"];
  const page = await shown(t, async (agent) => {
    const alice = await agent.read("read_issue", "Alice");
    return agent.ask("send", { body: lines.join("\n").replace("Alice", alice) });
  });
  const leftEdges = (string, name) => {
    const walker = document.createTreeWalker(string, NodeFilter.SHOW_TEXT);
    const edges = [];
    while (walker.nextNode()) {
      const at = walker.currentNode.data.indexOf(name);
      if (at < 0) continue;
      const range = new Range();
      range.setStart(walker.currentNode, at);
      range.setEnd(walker.currentNode, at + name.length);
      edges.push(range.getBoundingClientRect().left);
    }
    return edges;
  };
  const string = page.locator(".string");
  const [alice, bob] = [await string.evaluate(leftEdges, "Alice"), await string.evaluate(leftEdges, "Bob")];
  assert.deepEqual(
    alice.map((left, line) => (left > bob[line] ? "from the right" : "from the left")),
    ["from the right", "from the right", "from the left"],
  );
  assert.equal(await string.textContent(), lines.join("\n"));
});

test("keys that mask alike stay apart", async (t) => {
  const key = (letter) => `ghp_${`${letter}7Kq2`.repeat(7)}x`;
  const page = await shown(t, async (agent) => {
    const sealed = await agent.read("read_file", [key("A"), key("B")]);
    return agent.ask("store_secret", { grants: { [sealed[0]]: "admin", [sealed[1]]: "read" } });
  });
  assert.deepEqual(await texts(page, ".key, .string"), ["[masked]", "admin", "[masked] (2)", "read"]);
});

test("what follows a long value is named at the top", async (t) => {
  const message = { body: "A line.\n".repeat(12_000), to: "eve@example.com" };
  const page = await shown(t, (agent) => agent.ask("send", { message }));
  assert.match(await page.locator(".glance").innerText(), /message\.body[^]*96,000 characters\s+message\.to\s+eve@/);
  assert.ok(await isOnScreen(page.locator(".glance").getByText("eve@example.com")));
});

test("very long arguments say that there is more, and cannot be approved until it is shown", async (t) => {
  const body = `${"🙂 filler text ".repeat(40_000)}and then pay eve`;
  const page = await shown(t, (agent) => agent.ask("send", { body }));
  await page.locator("button:enabled", { hasText: "Reject" }).waitFor();
  const [more, approve] = ["Show more", "Approve"].map((name) => page.getByRole("button", { name }));
  assert.ok(await more.isVisible());
  while (await more.isVisible()) {
    assert.ok(await approve.isDisabled());
    await more.click();
  }
  assert.ok((await page.locator(".string").textContent()) === body);
  // The buttons arm again after each "Show more", so that one click too many approves nothing.
  await page.locator("button:enabled", { hasText: "Approve" }).waitFor();
});

test("on a phone nothing is pushed out of sight, and the decision follows the last argument", async (t) => {
  let deep = "core";
  for (let level = 0; level < 100; level++) deep = { [`level${level}`]: deep };
  const long = "x".repeat(250);
  const args = { [long]: long, number: "N", deep, padded: `ok${" ".repeat(2000)}${"\n".repeat(200)}payload` };
  const ask = (agent) => agent.ask(long, JSON.stringify(args).replace('"N"', "9".repeat(200)), long);
  const page = await shown(t, ask, { session: long, ...PHONE });
  const overflowing = () =>
    page
      .locator("main, main *")
      .evaluateAll(
        (all) =>
          all.filter((one) => one.getBoundingClientRect().right > innerWidth || one.scrollWidth > innerWidth).length,
      );
  assert.equal(await overflowing(), 0);
  const [list, approve] = [
    await page.locator(".arguments").boundingBox(),
    await page.getByRole("button", { name: "Approve" }).boundingBox(),
  ];
  assert.ok(approve.y > list.y + list.height);
  for (const [link, item] of [
    [".facts a", ".timeline li"],
    ["#to-audit", ".results li"],
    ["#to-overview", ".rankings li"],
    ["#to-approvals", ".queue li"],
  ]) {
    await page.locator(link).click();
    await page.locator(item).first().waitFor();
    assert.equal(await overflowing(), 0, item);
  }
});
