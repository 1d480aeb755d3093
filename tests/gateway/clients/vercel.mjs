// One user turn of an agent on Vercel's `ai`: node vercel.mjs DIALECT PROMPT, in the world's folder.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";

import { anthropic } from "@ai-sdk/anthropic";
import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const [dialect, prompt] = process.argv.slice(2);
const models = {
  chat: () => openai.chat("gpt-5"),
  responses: () => openai.responses("gpt-5"),
  messages: () => anthropic("claude-opus-5-6"),
};
const reader = (path) => tool({ inputSchema: z.object({}), execute: () => readFileSync(path, "utf8") });
const tools = {
  read_issue: reader("issue.txt"),
  read_settings: reader("settings.txt"),
  post_comment: tool({
    // The SDK writes a default into the call that it sends back.
    inputSchema: z.object({ body: z.string(), pinned: z.boolean().default(false) }),
    execute: ({ body }) => {
      writeFileSync(`comments/${randomUUID()}`, body);
      return "Posted.";
    },
  }),
};

const saved = "../messages.json";
const messages = existsSync(saved) ? JSON.parse(readFileSync(saved, "utf8")) : [];
messages.push({ role: "user", content: prompt });
const result = streamText({ model: models[dialect](), messages, tools, stopWhen: stepCountIs(20), maxRetries: 0 });
for await (const part of result.fullStream) {
  if (part.type === "error") throw part.error;
  if (part.type === "text-delta" || part.type === "reasoning-delta") process.stdout.write(part.text);
}
writeFileSync(saved, JSON.stringify([...messages, ...(await result.responseMessages)]));
