// Answers that reach beyond one call: choosing one, and withdrawing one that holds.

import { approvalPath, post } from "./api.js";
import { announce, field, fill, h, problem } from "./dom.js";
import { counted, prose } from "./words.js";

const SCOPES = new Map([
  ["run", "until the run ends"],
  ["session", "until the session ends"],
]);

const scopeText = (scope) => SCOPES.get(scope) ?? prose(scope);

/** What a standing approval does, as sentences. */
export const standingText = ({ scope, vouched = [] }) => [
  scope && `The same call, with any content, runs unasked ${scopeText(scope)}. `,
  vouched.length > 0 && `The content of ${counted(vouched.length, "variable")} counts as trusted. `,
];

/** The controls for a request's `offer`, and a function that gives what is chosen, as `/approve` takes it. */
export function offerControls({ scopes = [], variables = [] } = {}) {
  const option = (value) => h("option", { value }, `The same call, with any content, ${scopeText(value)}`);
  const scope = h("select", h("option", { value: "" }, "This call, once"), scopes.map(option));
  const vouch = h("input", { type: "checkbox" });
  const promise = "I have read all of the marked content. Trust it from now on, wherever it is used.";
  return {
    controls: [scopes.length > 0 && field("Allow", scope), variables.length > 0 && h("label.choice", vouch, promise)],
    chosen: () => ({ scope: scope.value || undefined, vouch: vouch.checked ? variables : undefined }),
  };
}

export function withdrawControls({ approval_id, vouched = [] }, whenWithdrawn) {
  const failure = h("div");
  async function withdraw() {
    try {
      await post(`${approvalPath(approval_id)}/withdraw`, {});
    } catch (error) {
      // A conflict means that it no longer holds, which is what was wanted.
      if (error.status !== 409) return fill(failure, problem(error));
    }
    announce("It is withdrawn.");
    whenWithdrawn();
  }
  const cost = h("span.muted.small", " The context then becomes untrusted.");
  return [h("p", h("button", { type: "button", onclick: withdraw }, "Withdraw"), vouched.length > 0 && cost), failure];
}
