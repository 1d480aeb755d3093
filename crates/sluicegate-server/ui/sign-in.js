// Asking for a token.

import { request, saveToken } from "./api.js";
import { field, fill, h, problem } from "./dom.js";

/** The name and role of a token that may use the console. */
export async function identify(token) {
  const identity = JSON.parse(await request("whoami", { token }));
  if (identity.role === "agent") throw new Error("That is an agent's token. Use an approver's or an auditor's.");
  return identity;
}

/** Shows the form, with why a saved token failed if one did, and resolves to the identity of whoever signs in. */
export function signIn(main, failure) {
  const token = h("input", { type: "password", name: "token", autocomplete: "current-password", required: true });
  const lasting = h("input", { type: "checkbox" });
  const outcome = h("div", failure && explained(failure));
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
        const identity = await identify(given);
        saveToken(given, lasting.checked);
        resolve(identity);
      } catch (error) {
        fill(outcome, explained(error));
        token.select();
      }
    });
  });
}

const explained = (error) => problem(error.status === 401 ? new Error("That token is not known.") : error);
