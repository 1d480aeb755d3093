import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PHONE, Service, launchBrowser, openConsole, otherSite } from "./harness.js";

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
    ["#to-approvals", ".queue li"],
  ]) {
    await page.locator(link).click();
    await page.locator(item).first().waitFor();
    assert.equal(await overflowing(), 0, item);
  }
});
