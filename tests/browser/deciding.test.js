import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { PHONE, Service, button, launchBrowser, link, openConsole, queueRows, signIn } from "./harness.js";

const browser = await launchBrowser();
after(() => browser.close());

const open = (page, id) => page.evaluate((hash) => (location.hash = hash), `#/approvals/${id}`);

for (const [name, options] of Object.entries({ "a desktop": {}, "a phone": PHONE })) {
  test(`clicking on where Approve was approves nothing more, on ${name}`, async (t) => {
    const service = await Service.start(t);
    const agent = await service.session("s");
    const [first, second] = [await agent.ask("pay", { to: "ann" }), await agent.ask("pay", { to: "eve" })];
    const page = await openConsole(t, browser, service, `#/approvals/${first}`, options);
    await button(page, "Approve").click();
    await link(page, "Next request").waitFor();
    for (let click = 0; click < 3; click++) {
      await page.mouse.down();
      await page.mouse.up();
      await sleep(400);
    }
    assert.ok(page.url().endsWith(first));
    assert.deepEqual([await service.status(first), await service.status(second)], ["approved", "pending"]);
  });
}

test("a repeat of a call that was let through says so, in the queue and beside the buttons", async (t) => {
  const service = await Service.start(t);
  const agent = await service.session("s");
  const call = ["pay", { to: "ann", amount: 5 }, "c1"];
  await service.decide(await agent.ask(...call), "approve");
  await agent.check(...call);
  const [repeat, other] = [await agent.ask(...call), await agent.ask("pay", { to: "ann", amount: 6 })];
  const page = await openConsole(t, browser, service, `#/approvals/${repeat}`);
  await page.getByText("was let through, and its result has not come back").waitFor();
  await page.locator(".decision").getByText("can make it happen twice").waitFor();
  await queueRows(page).first().getByText("Repeat").waitFor();
  await agent.label({ call_id: "c1" }, "paid");
  await page.getByText("was let through, and ran").waitFor();
  await open(page, other);
  await page.locator(".arguments").getByText("6").waitFor();
  assert.equal(await page.locator(".request").getByText("repeat").count(), 0);
});

test("a closed request says who decided, when and why, and what stands in the agent's way", async (t) => {
  const service = await Service.start(t);
  const agent = await service.session("s");
  const [rejected, approved] = [await agent.ask("pay", {}), await agent.ask("refund", {})];
  const replaced = await agent.ask("send", { to: "ann" }, "reused");
  const successor = await agent.ask("send", { to: "eve" }, "reused");
  await service.decide(rejected, "reject", "Not ours");
  await service.decide(approved, "approve");
  await service.sql(`UPDATE approvals SET expires_ms = 1 WHERE id = '${rejected}'`);

  const page = await openConsole(t, browser, service, `#/approvals/${rejected}`);
  const outcome = page.locator(".outcome");
  assert.match(await outcome.innerText(), /^Rejected\.[^]*Rejected by cy on .*\d:\d\d:\d\d[^]*Reason: Not ours$/);
  await open(page, replaced);
  await link(page, "Open the request that replaced it").click();
  await page.locator(".arguments").getByText("eve").waitFor();
  assert.ok(page.url().endsWith(successor));

  await open(page, approved);
  await outcome.getByText("The agent may now make this call").waitFor();
  await agent.read("read_issue", "text", false);
  await outcome.getByText("The model has read more since it asked").waitFor();
  await agent.check("shell", { run: "rm -rf /" });
  await outcome.getByText("The session is locked").waitFor();
  assert.doesNotMatch(await outcome.innerText(), /may now make/);
});

test("each tab decides as the person that it names", async (t) => {
  const service = await Service.start(t);
  const id = await (await service.session("s")).ask("pay", {});
  const first = await openConsole(t, browser, service);
  const tabs = [await first.context().newPage(), await first.context().newPage()];
  for (const tab of tabs) {
    await tab.goto(`${service.url}/ui`);
    await tab.getByLabel("Stay signed in").check();
  }
  await signIn(tabs[0], service.tokens.approver);
  await tabs[0].getByText("Signed in as ann").waitFor();
  await signIn(tabs[1], service.tokens.otherApprover);
  await tabs[1].getByText("Signed in as cy").waitFor();
  await tabs[0].bringToFront();
  await tabs[0].getByText("You decide as ann").waitFor();
  await button(tabs[0], "Approve").click();
  await tabs[0].locator(".outcome").waitFor();
  assert.equal((await service.request("approver", "GET", `/approvals/${id}`)).decided.actor, "ann");
});

test("a reason outlasts Back and a reload, and is never cut", async (t) => {
  const service = await Service.start(t);
  const id = await (await service.session("s")).ask("pay", {});
  const page = await openConsole(t, browser, service);
  await page.getByLabel("Reason").fill("é".repeat(2050));
  await page.getByRole("alert").getByText("this one is 4 over").waitFor();
  await page.locator(".facts a").click();
  await page.locator(".timeline").waitFor();
  await page.goBack();
  await page.reload();
  await page.getByLabel("Reason").press("End");
  assert.ok(await button(page, "Reject").isDisabled());
  for (const key of ["Backspace", "Backspace"]) await page.keyboard.press(key);
  await button(page, "Reject").click();
  await page.locator(".outcome").waitFor();
  assert.equal((await service.request("approver", "GET", `/approvals/${id}`)).decided.reason, "é".repeat(2048));
});

test("rows show their arguments, the filter searches them, and the next request is the next one listed", async (t) => {
  const service = await Service.start(t);
  const agent = await service.session("s");
  const ids = [];
  for (const [amount, to] of ["eve", "eve", "bob", "eve"].entries()) ids.push(await agent.ask("pay", { to, amount }));
  const page = await openConsole(t, browser, service, `#/approvals/${ids[1]}`);
  await queueRows(page).nth(3).getByText("to eve · amount 3").waitFor();
  await page.getByLabel("Filter").fill("Pay EVE ");
  await page.getByText("The filter hides 1 waiting request.").waitFor();
  assert.equal(await queueRows(page).count(), 3);
  for (const next of [3, 0]) {
    await button(page, "Reject").click();
    await link(page, "Next request").click();
    await page.locator(".literal").getByText(String(next)).waitFor();
  }
});

test("an offer is taken up only when it is chosen, and can be withdrawn from either page", async (t) => {
  const service = await Service.start(t);
  const agent = await service.session("s");
  const body = await agent.read("read_issue", "text");
  const ids = [];
  for (const to of ["ann", "bo", "cy"]) ids.push(await agent.ask("reply", { to, body }));
  const page = await openConsole(t, browser, service);
  const standing = async () => (await service.request("agent", "GET", agent.path)).standing_approvals;
  await button(page, "Approve").click();
  await link(page, "Next request").click();
  assert.equal(await standing(), undefined);
  await page.getByLabel("Allow").selectOption("run");
  await button(page, "Approve").click();
  await page.getByText("runs unasked until the run ends").waitFor();
  assert.equal((await agent.check("reply", { to: "bo", body: "Other text" })).decision, "allow");
  await button(page, "Withdraw").click();
  await page.locator(".outcome:focus", { hasText: "cancelled" }).waitFor();

  await link(page, "Next request").click();
  await page.getByLabel("I have read all of the marked content").check();
  await button(page, "Approve").click();
  await page.getByText("The content of 1 variable counts as trusted").waitFor();
  assert.deepEqual(await standing(), [{ approval_id: ids[2], tool: "reply", vouched: [body.slice(1, -1)] }]);
  await page.locator(".facts a").click();
  await page.getByText("Allowed by standing approval").waitFor();
  await button(page, "Withdraw").click();
  await page.locator("[data-rise]", { hasText: "Standing approval withdrawn by ann" }).waitFor();
  assert.equal(await standing(), undefined);
});
