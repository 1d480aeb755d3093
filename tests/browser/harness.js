// The real service on a free loopback port, an agent that calls it, and Chromium.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true };

export const launchBrowser = () => chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });

export class Service {
  tokens = Object.fromEntries(["agent", "approver", "auditor"].map((role) => [role, randomBytes(16).toString("hex")]));

  /** It stops when the test ends. */
  static async start(test, variables = {}) {
    const service = new Service();
    const home = await mkdtemp(join(tmpdir(), "sluicegate-"));
    const credentials = Object.entries({ agent: "bot", approver: "ann", auditor: "bo" }).map(([role, name]) => ({
      name,
      role,
      tokens: [service.tokens[role]],
    }));
    await writeFile(join(home, "credentials.json"), JSON.stringify({ credentials }));
    const policy = fileURLToPath(new URL("policy.yaml", import.meta.url));
    const options = [
      "--policy",
      policy,
      "--listen",
      "127.0.0.1:0",
      "--data-dir",
      home,
      "--credentials",
      join(home, "credentials.json"),
    ];
    const child = spawn(process.env.SLUICEGATE_BIN, ["serve", ...options], {
      env: variables,
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    test.after(async () => {
      child.kill("SIGKILL");
      await exited;
      await rm(home, { recursive: true });
    });
    const [greeting] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
    service.url = String(greeting).match(/http:\S+/)[0];
    return service;
  }

  /** A body that is a string is sent as it stands. */
  async request(role, method, path, body) {
    const headers = { authorization: `Bearer ${this.tokens[role]}` };
    const reply = await fetch(this.url + path, {
      method,
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    const text = await reply.text();
    assert.ok(reply.ok, text);
    return text && JSON.parse(text);
  }

  async session(id) {
    await this.request("agent", "POST", "/sessions", { id });
    return new Agent(this, id);
  }

  decide(approval_id, decision) {
    return this.request("approver", "POST", "/approve", { approval_id, decision });
  }

  async status(id) {
    return (await this.request("agent", "GET", `/approvals/${id}`)).status;
  }
}

class Agent {
  #calls = 0;

  constructor(service, session_id) {
    Object.assign(this, { service, session_id });
  }

  /** Arguments that are a string are JSON, for what JavaScript's own values cannot hold. */
  check(tool, args, call_id = `call_${++this.#calls}`) {
    const rest = JSON.stringify({ session_id: this.session_id, tool, call_id }).slice(1);
    return this.service.request(
      "agent",
      "POST",
      "/check-call",
      `{"arguments":${typeof args === "string" ? args : JSON.stringify(args)},${rest}`,
    );
  }

  /** The id of the approval that the call opens. */
  async ask(...call) {
    return (await this.check(...call)).approval.id;
  }

  /** Runs a tool that returns `content`, and gives what the model would see. */
  async read(tool, content, hide) {
    const { call_id } = await this.check(tool, {});
    const result = { session_id: this.session_id, call_id, hide, items: [{ content }] };
    return (await this.service.request("agent", "POST", "/label", result)).items[0].content;
  }
}

/** A page that fails the test if it throws, opens a dialog, breaks the CSP, or asks anything of another origin. */
export async function newPage(test, browser, service, options = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(service.url) || faults.push(request.url()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
}

/** The console at `hash`, signed in. */
export async function openConsole(test, browser, service, hash = "", { role = "approver", ...options } = {}) {
  const page = await newPage(test, browser, service, options);
  await page.goto(`${service.url}/ui${hash}`);
  await signIn(page, service.tokens[role]);
  await page.getByRole("navigation").waitFor();
  return page;
}

/** The URL of another origin on loopback, which lasts as long as the test. */
export async function otherSite(test, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
