// Finding out who is at the console: from a saved token, or by asking for one.

import { request } from "./api.js";
import { probe, untilReachable } from "./connection.js";
import { field, fill, h, problem } from "./dom.js";
import { forgetRefused, saveToken, savedToken, user, wasRefused } from "./user.js";

const REFUSED = "Sluicegate no longer accepts the token that you signed in with.";

/** Resolves once `user` is set. */
export async function signIn(main) {
  const token = savedToken();
  if (token && !wasRefused()) {
    try {
      return adopt(token, await untilReachable(undefined, () => probe(() => request("whoami", { token }))));
    } catch (error) {
      if (error.status !== 401) return askForToken(main, error);
      forgetRefused(token);
    }
  }
  return askForToken(main, wasRefused() && new Error(REFUSED));
}

function adopt(token, { name, role }) {
  if (role === "agent") throw new Error("That is an agent's token. Use an approver's or an auditor's.");
  Object.freeze(Object.assign(user, { token, name, role }));
}

/** Shows the form, with why a saved token failed if one did. */
function askForToken(main, failure) {
  const token = h("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  const lasting = h("input", { type: "checkbox" });
  const outcome = h("div", failure && problem(failure));
  const form = h(
    "form.card.sign-in",
    h("img", { src: "ui/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", "Sign in to Sluicegate"),
    h("p.muted", "Decide what your agents may do."),
    field("Token", token),
    h("label.choice", lasting, "Stay signed in on this device"),
    outcome,
    h("button.primary", "Sign in"),
    h("p.muted.small", "On the service's machine, ", h("code", "sluicegate token approver"), " prints the token."),
  );
  fill(main, form);
  token.focus();
  return new Promise((resolve) => {
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const given = token.value.trim();
      try {
        adopt(given, await request("whoami", { token: given }));
        saveToken(given, lasting.checked);
        resolve();
      } catch (error) {
        fill(outcome, problem(error.status === 401 ? new Error("That token is not known.") : error));
        token.focus();
        token.select();
      }
    });
  });
}
