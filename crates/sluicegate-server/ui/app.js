// Signs in, and then shows the page that the address names.

import { forgetToken, savedToken, signOut } from "./api.js";
import { auditPage } from "./audit.js";
import { fill, h, heading, problem } from "./dom.js";
import { Queue } from "./queue.js";
import { sessionPage } from "./session.js";
import { identify, signIn } from "./sign-in.js";
import { visible } from "./visible.js";
import { refreshTimes } from "./words.js";

const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);

const identity = await signedIn();
const queue = identity.role === "approver" ? new Queue(showWaiting) : null;
let visit = new AbortController();

byId("bar").hidden = false;
byId("to-approvals").hidden = !queue;
byId("sign-out").addEventListener("click", signOut);
fill(byId("identity"), "Signed in as ", visible(identity.name));
setInterval(refreshTimes, 1000);
addEventListener("hashchange", route);
addEventListener("storage", () => savedToken() || signOut());

await queue?.start();
const isWide = matchMedia("(min-width: 800px)").matches;
if (isWide && ["", "#/approvals"].includes(location.hash) && queue?.oldest)
  history.replaceState(null, "", queue.oldest);
route();

async function signedIn() {
  if (!savedToken()) return signIn(main);
  try {
    return await identify(savedToken());
  } catch (error) {
    if (error.status === 401) forgetToken();
    return signIn(main, error);
  }
}

function showWaiting(count) {
  byId("waiting").textContent = count;
  byId("waiting").classList.toggle("some", count !== "0");
  document.title = count === "0" ? "Sluicegate" : `(${count}) Sluicegate`;
}

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [, section, id, query] = location.hash.match(/^#\/([a-z]+)(?:\/([^?]*))?(?:\?(.*))?$/) ?? [];
  const name = section === "sessions" && id ? "session" : section === "audit" || !queue ? "audit" : "approvals";
  for (const link of ["approvals", "audit"]) byId(`to-${link}`).ariaCurrent = link === name ? "page" : null;
  try {
    const parameters = new URLSearchParams(query);
    const target = decodeURIComponent(id ?? "");
    if (name === "approvals") await queue.show(main, target, signal);
    else if (name === "audit") await auditPage(main, parameters, signal);
    else await sessionPage(main, target, { seq: parameters.get("seq"), mayUnlock: Boolean(queue), signal });
  } catch (error) {
    if (signal.aborted) return;
    const retry = h("button", { type: "button", onclick: route }, "Try again");
    fill(main, h("div.page", heading("This page could not be shown"), problem(error), h("p", retry)));
  }
}
