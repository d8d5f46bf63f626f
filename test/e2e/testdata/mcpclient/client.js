// Drives the gateway with the official MCP SDK.
//
//   node client.js http URL          with the token in TOKEN
//   node client.js stdio COMMAND...
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

const [mode, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "e2e", version: "1" });
const call = (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options);
const names = async () => (await client.listTools()).tools.map((tool) => tool.name);

async function until(what, holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await sleep(50)) {
    assert.ok(Date.now() < deadline, `gave up waiting for ${what}`);
  }
}

if (mode === "stdio") {
  await client.connect(new StdioClientTransport({ command: target, args, env: process.env }));
  assert.ok((await names()).includes("get-sum"));
  assert.match((await call("echo", { message: "through stdio" })).content[0].text, /through stdio/);
} else {
  let changes = 0;
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => changes++);
  const withToken = (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set("Authorization", `Bearer ${process.env.TOKEN}`);
    return fetch(url, { ...init, headers });
  };
  await client.connect(new StreamableHTTPClientTransport(new URL(target), { fetch: withToken }));
  assert.ok((await names()).includes("fl_text_echo"));
  await until("the stream of notifications", () => changes > 0);

  assert.equal((await call("fl_text_word_count", { text: "one two" })).content[0].text, "2");
  assert.equal((await call("fl_text_word_count", { text: 1 })).isError, true);
  const image = (await call("fl_everything_get_tiny_image")).content.find((block) => block.type === "image");
  assert.ok(Buffer.from(image.data, "base64").includes("IEND"));
  // The SDK holds this to the listed outputSchema.
  assert.ok((await call("fl_everything_get_structured_content", { location: "Chicago" })).structuredContent);

  const reports = [];
  await call("fl_everything_trigger_long_running_operation", { duration: 0.6, steps: 3 }, { onprogress: (p) => reports.push(p.progress) });
  assert.deepEqual(reports.slice(0, 2), [1, 2]);

  // A cancellation takes a connection of its own, so some of these reach the other replica.
  const ledger = async () => JSON.parse((await call("fl_count_ledger")).content[0].text);
  const ids = ["a", "b", "c", "d", "e", "f"];
  const abort = new AbortController();
  const calls = ids.map((id) => assert.rejects(call("fl_count_work", { id, millis: 3_600_000 }, { signal: abort.signal })));
  await until("the calls to start", async () => (await ledger()).length === ids.length);
  abort.abort();
  await Promise.all(calls);
  await until("the calls to be cancelled", async () => (await ledger()).length === 2 * ids.length);
}
await client.close();
