import assert from "node:assert/strict";
import { after, test } from "node:test";
import { PHONE, Service, button, isOnScreen, launchBrowser, link, openConsole, queueRows, signIn } from "./harness.js";

const browser = await launchBrowser();
after(() => browser.close());

/** The console with two requests waiting, `pay` and `refund`. */
async function twoWaiting(t, options) {
  const service = await Service.start(t);
  const agent = await service.session("s");
  const [pay, refund] = [await agent.ask("pay", {}), await agent.ask("refund", {})];
  return { service, pay, refund, page: await openConsole(t, browser, service, "", options) };
}

const notices = (page) => page.getByRole("complementary", { name: "Notices" });

test("whatever is opened during an outage loads when it ends, and a phone shows the outage", async (t) => {
  const { service, page } = await twoWaiting(t, PHONE);
  for (const [opener, loaded] of [
    [queueRows(page).first(), ".arguments"],
    [page.locator(".facts a"), ".timeline li"],
    [link(page, "Audit"), ".results li"],
  ]) {
    await opener.waitFor();
    await service.stop();
    await opener.click();
    await page.getByRole("main").getByText("cannot be reached").waitFor();
    assert.ok(await isOnScreen(notices(page).getByText("cannot be reached")));
    await service.restart();
    await page.locator(loaded).first().waitFor();
    await page.getByText("cannot be reached").first().waitFor({ state: "detached" });
  }
});

test("a stalled service is shown, and a decision that it loses is reported on every page", async (t) => {
  const { service, page, pay } = await twoWaiting(t);
  await page.locator("button:enabled", { hasText: "Reject" }).waitFor();
  service.signal("SIGSTOP");
  await button(page, "Reject").click();
  await queueRows(page).nth(1).click();
  await notices(page).getByText("You chose to reject pay in session s. Your decision is being sent").waitFor();
  await page.getByText("Stalled", { exact: true }).waitFor();
  await service.stop();
  await notices(page).getByText("may not have been recorded").waitFor();
  await service.restart();

  await page.getByRole("heading", { name: "refund" }).waitFor();
  await link(page, "Audit").click();
  await page.reload();
  await link(page, "Open the request").click();
  await page.locator(".decision").getByText("may not have been recorded").waitFor();
  await button(page, "Reject").click();
  await page.getByText("Rejected. The call").waitFor();
  assert.deepEqual([await service.status(pay), await page.getByRole("alert").count()], ["rejected", 0]);
});

test("a revoked token loses neither the decision nor its reason in silence", async (t) => {
  const { service, page, pay } = await twoWaiting(t);
  await page.getByLabel("Reason").fill("Not our supplier");
  let revoked;
  service.intercept = ({ method }) => (method === "POST" ? (revoked = service.revoke("approver")) : revoked);
  await button(page, "Reject").click();
  await page.getByText("no longer accepts the token").waitFor();
  service.intercept = null;
  await notices(page)
    .getByText(/reject pay in session s\..*(was not|may not have been) recorded/)
    .waitFor();
  await signIn(page, service.tokens.approver);
  assert.equal(await page.getByLabel("Reason").inputValue(), "Not our supplier");
  assert.equal(await service.status(pay), "pending");
});

test("a decision whose reply is lost is found to be recorded, and its error goes", async (t) => {
  const { service, page, pay } = await twoWaiting(t);
  // Polls wait, so that it is the second press that finds out.
  let [posts, release] = [0];
  const secondPress = new Promise((resolve) => (release = resolve));
  service.intercept = ({ method }) => (method === "POST" ? (++posts === 1 ? "lose" : release()) : posts && secondPress);
  await button(page, "Approve").click();
  await page.getByText("may not have been recorded").waitFor();
  await page.locator("button:focus", { hasText: "Approve" }).waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".outcome:focus", { hasText: "Approved by ann" }).waitFor();
  assert.equal(await page.getByText("recorded").count(), 0);
  assert.deepEqual([posts, await service.status(pay)], [2, "approved"]);
});
