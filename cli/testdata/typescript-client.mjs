// Runs a script with an approval through the official TypeScript client, and prints what it saw as JSON.
// Arguments: node_modules, the SDK ("1", or "2" for the newest revision), and the hub's URL and token, or a command.
import { createRequire } from "node:module";

const [modules, sdk, target, token] = process.argv.slice(2);
const require = createRequire(modules + "/");
const load = (first, second) => require("@modelcontextprotocol/" + (sdk === "1" ? "sdk/" + first : "client" + second));

const client = new (load("client/index.js", "").Client)(
  { name: "typescript", version: "1" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } },
);
const seen = { questions: [], errors: [], results: [] };
client.onerror = (error) => seen.errors.push(String(error));
const question = sdk === "1" ? load("types.js").ElicitRequestSchema : "elicitation/create";
client.setRequestHandler(question, ({ params }) => {
  seen.questions.push(params.message);
  return seen.questions.length === 1 ? { action: "accept", content: {} } : { action: "decline" };
});

await client.connect(
  token
    ? new (load("client/streamableHttp.js", "").StreamableHTTPClientTransport)(new URL(target), {
        requestInit: { headers: { Authorization: "Bearer " + token } },
      })
    : new (load("client/stdio.js", "/stdio").StdioClientTransport)({ command: target, args: ["mcp"], env: process.env }),
);
seen.revision = client.getNegotiatedProtocolVersion?.();
seen.tools = (await client.listTools()).tools.map((tool) => tool.name).sort();
for (const [name, args] of [
  ["search_tools", { query: "drop" }],
  ["execute_code", { code: "return await shop.drop()" }],
  ["execute_code", { code: "return await shop.drop()" }],
]) {
  seen.results.push((await client.callTool({ name, arguments: args })).content[0].text);
}
console.log(JSON.stringify(seen));
await client.close();
